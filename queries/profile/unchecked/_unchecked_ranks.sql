-- Ranks that were not judged, or not in every step.
--
-- @into _unchecked
WITH stepped AS (
  SELECT rank, bool_or(is_cut) AS is_cut, count(DISTINCT mark) AS steps, bool_and(phase = 'idle') AS is_idle FROM _steps GROUP BY rank
),
reasons AS (
  SELECT r.rank, c.steps, unnest([
    CASE WHEN source = 'unparsed' THEN 'unchecked.unparsed' WHEN s.rank IS NULL THEN 'unchecked.stepless' WHEN is_idle THEN 'unchecked.idle' END,
    CASE WHEN is_cut THEN 'unchecked.cut' END, CASE WHEN peers = 1 THEN 'unchecked.alone' END,
    CASE WHEN s.steps < c.steps THEN 'unchecked.steps_missing' END]) AS why
  FROM _capture c CROSS JOIN _ranks r LEFT JOIN stepped s ON s.rank = r.rank
  LEFT JOIN (SELECT rank, max(peers) AS peers FROM _compared_steps GROUP BY rank) p ON p.rank = r.rank
)
SELECT 2 AS place, say(why, ranks => array_agg(rank), steps) AS text FROM reasons GROUP BY why, steps
