-- What `tensor-compare` left out.
--
-- @columns note TEXT
SELECT note FROM (
  SELECT 1 AS place, note FROM _dump_side_notes
  UNION ALL
  SELECT 2, say('drift.tensors_missing', tensors => count(*), example => min(data_name)) FROM _tensor_errors WHERE NOT was_read HAVING count(*) > 0
  UNION ALL
  SELECT 3, say('drift.unpaired', nodes => count(*), example => min(node))
  FROM _dump_counterparts WHERE baseline_node IS NULL OR moved HAVING count(*) > 0
) ORDER BY place, note
