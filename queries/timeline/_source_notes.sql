-- Ranks whose files cannot lead from a kernel to a line.
--
-- @columns note TEXT
WITH reasons AS (
  SELECT r.rank, CASE WHEN NOT has_timeline AND c.rank IS NULL THEN 'source.no_host' WHEN s.rank IS NOT NULL THEN 'source.no_stacks' END AS why
  FROM ranks r
  LEFT JOIN (SELECT rank FROM ranks WHERE chip IS NOT NULL OR source = 'db') c ON c.rank = r.rank
  LEFT JOIN (SELECT rank FROM profiler_settings WHERE name = 'with_stack' AND value = 'false') s ON s.rank = r.rank
)
SELECT say(why, ranks => array_agg(rank)) AS note FROM reasons WHERE why IS NOT NULL GROUP BY why
