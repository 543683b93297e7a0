-- A sentence on each of the first origins, or on what was searched, and one on any difference from the baseline.
--
-- @columns text TEXT
WITH origins AS (
  SELECT *, row_number() OVER (ORDER BY step, cause = 'peer not dumped', cardinality(ranks_reached) DESC, rank, node) AS place FROM _nan_rows
),
searched AS (
  SELECT count(DISTINCT rank) AS ranks, count(DISTINCT step) AS steps FROM _dump_files
),
sentences AS (
  SELECT place, say(CASE cause
      WHEN 'computed' THEN 'nan.origin.computed'
      WHEN 'communication' THEN 'nan.origin.communication'
      WHEN 'peer not dumped' THEN 'nan.origin.undumped'
      ELSE 'nan.origin.input'
    END, rank, "value" => replace("value", 'nan', 'NaN'), step, node, ranks_reached) AS text
  FROM origins
  WHERE place <= 3
  UNION ALL
  SELECT 4, say(CASE
      WHEN found = 0 AND why IS NOT NULL THEN 'nan.cannot_tell' WHEN ranks = 0 THEN 'nan.no_record'
      WHEN found = 0 THEN 'nan.none' WHEN found > 3 THEN 'nan.in_all'
    END, ranks, steps, found, why)
  FROM searched CROSS JOIN _nan_blind CROSS JOIN (SELECT count(*) AS found FROM origins)
  UNION ALL
  SELECT 5, say(CASE cause WHEN 'peer not dumped' THEN 'drift.first_undumped' ELSE 'drift.first' END, step, node, rank, origins)
  FROM _page_first_drift
  WHERE origins > 0
)
SELECT text FROM sentences WHERE text IS NOT NULL ORDER BY place = 4, place
