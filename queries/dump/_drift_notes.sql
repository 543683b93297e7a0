-- The notes of `drift-origin`: what was compared, and where to look next.
--
-- @columns note TEXT
WITH
origins AS (SELECT * FROM _drift_origins WHERE turn = lead),
notes AS (
  SELECT 1 AS place, note FROM _dump_compare_notes
  UNION ALL
  SELECT 2, say(
    CASE WHEN o.is_unproven THEN 'next.elements' WHEN m.parameter_error > 0 THEN 'next.parameter' ELSE 'next.input' END, o.step, o.rank, o.node
  )
  FROM origins o LEFT JOIN _drift_scores m ON m.step = o.step AND m.rank = o.rank AND m.node = o.module
  WHERE o.cause = 'input'
  UNION ALL
  SELECT 3, say('drift.checksum_only', node => min(node)) FROM origins WHERE $checksum_error IN (input_error, output_error) HAVING count(*) > 0
  UNION ALL
  SELECT 4, say(CASE WHEN far > 0 THEN 'drift.grown_rounding' ELSE 'drift.within_rounding' END, nodes, far)
  FROM (SELECT count(*) AS nodes, count(*) FILTER (WHERE is_far) AS far FROM _drift_scores WHERE output_error > 0 AND NOT hands_on)
  CROSS JOIN (SELECT count(*) AS found FROM origins)
  WHERE found = 0 AND nodes > 0
)
SELECT note FROM notes ORDER BY place, note
