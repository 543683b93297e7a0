-- One row, or an error where no origin was found and a dump would not show one.
--
-- @columns found BIGINT
WITH
seen AS (SELECT step, rank, bool_or(has_figures) AS has_figures FROM _dump_differences GROUP BY step, rank),
gaps AS (
  SELECT path, gap, step, rank FROM _dump_gaps
  UNION ALL
  SELECT g.path, g.gap, s.step, s.rank FROM baseline._dump_gaps g JOIN _dump_sides s ON s.baseline_step = g.step AND s.baseline_rank = g.rank
  WHERE s.rank IS NOT NULL
),
blind AS (
  SELECT count(*) AS dumps, min(g.path) AS example
  FROM gaps g LEFT JOIN seen s ON s.step = g.step AND s.rank = g.rank
  WHERE g.gap = 'null statistics' OR (g.gap <> 'lost calls' AND s.has_figures IS NOT TRUE)
)
SELECT found FROM blind CROSS JOIN (SELECT count(*) AS found FROM _drift_origins)
WHERE fail_with(CASE WHEN found = 0 AND dumps > 0 THEN say('dump.cannot_tell', why => say('drift.blind', dumps, example)) END)
