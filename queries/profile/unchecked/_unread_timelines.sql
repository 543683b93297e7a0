-- Ranks whose timeline was not opened, and would say whom they waited for, or at which line they lose time.
--
-- @columns rank BIGINT, about TEXT
WITH wanted AS (
  SELECT rank, 'waits' AS about FROM _ranks
  WHERE rank IN (SELECT rank FROM _witnesses) AND rank NOT IN (SELECT rank FROM _first_waits) AND coalesce(level, 1) > 0 AND source <> 'timeline'
  UNION ALL
  SELECT rank, 'lines' FROM profiler_settings
  WHERE rank IN (SELECT rank FROM _line_pairs WHERE part <> 'pace' EXCEPT SELECT rank FROM _line_changes) AND name = 'with_stack' AND value = 'true'
)
SELECT w.rank, about
FROM wanted w JOIN ranks r ON r.rank = w.rank
WHERE r.rank IN (SELECT rank FROM _witnesses UNION SELECT rank FROM _line_pairs WHERE part <> 'pace') AND has_timeline
