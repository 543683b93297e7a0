-- What a comparison left out or took for granted.
--
-- @columns note TEXT
WITH
baseline_only AS (
  SELECT n.node
  FROM baseline._dump_scopes n
  LEFT SEMI JOIN _dump_sides s ON s.baseline_step = n.step AND s.baseline_rank = n.rank AND s.rank IS NOT NULL
  LEFT ANTI JOIN _dump_counterparts c ON c.baseline_step = n.step AND c.baseline_rank = n.rank AND c.baseline_position = n.position
),
notes AS (
  SELECT 1 AS place, note FROM _dump_side_notes
  UNION ALL
  SELECT 2, say('drift.tensors_missing', tensors => count(*), example => min(data_name))
  FROM _tensor_errors CROSS JOIN _dump_mode WHERE NOT was_read AND mode = 'tensors' HAVING count(*) > 0
  UNION ALL
  SELECT 3, say('drift.tensors_unread')
  FROM _dump_mode WHERE mode = 'statistics of a tensor dump'
  UNION ALL
  SELECT 4, say('drift.unpaired', nodes => count(*), example => min(node))
  FROM _dump_compared WHERE status = 'unpaired' HAVING count(*) > 0
  UNION ALL
  SELECT 5, say('drift.baseline_only', nodes => count(*), example => min(node)) FROM baseline_only HAVING count(*) > 0
  UNION ALL
  SELECT 6, note FROM _dump_lost_notes
)
SELECT note FROM notes ORDER BY place, note
