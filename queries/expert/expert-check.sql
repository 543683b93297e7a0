-- Faults in a placement: an expert with no replica or twice on a GPU, uneven slots, and ids out of range.
-- A sound placement gives no rows.
--
-- @column severity       TEXT    `error`: no dispatch can be planned. `warning`: it can, but a slot is wasted or an engine may refuse it or misroute.
-- @column kind           TEXT    `no_replica`, `id_out_of_range`, `duplicate_on_gpu` or `uneven_slots`.
-- @column layer          BIGINT  Row of the placement.
-- @column gpu            BIGINT  The GPU; NULL if the fault is not on one.
-- @column logical_expert BIGINT  The expert; NULL for `uneven_slots`.
-- @column detail         TEXT    The fault in words.
-- @finding
-- @notes _expert_check_notes
WITH setup AS (
  SELECT experts, gpus
  FROM expert_setup CROSS JOIN (SELECT count(*) AS placed FROM expert_placement)
  WHERE fail_with(CASE WHEN placed = 0 THEN say('placement.none_to_check') END)
),
layers AS (SELECT layer FROM expert_placement WHERE physical_expert = 0),
needed AS (SELECT layer, unnest(range(experts)) AS logical_expert FROM setup CROSS JOIN layers),
-- A GPU with no slot has no row in the placement, so each GPU is listed first.
all_gpus AS (SELECT layer, unnest(range(gpus)) AS gpu FROM setup CROSS JOIN layers),
sizes AS (
  SELECT g.layer, g.gpu, count(p.physical_expert) AS slots
  FROM all_gpus AS g LEFT JOIN expert_placement AS p ON p.layer = g.layer AND p.gpu = g.gpu
  GROUP BY g.layer, g.gpu
),
counted_sizes AS (SELECT *, count(*) OVER (PARTITION BY layer, slots) AS alike FROM sizes),
usual_sizes AS (
  SELECT *, first_value(slots) OVER (PARTITION BY layer ORDER BY alike DESC, slots DESC) AS usual FROM counted_sizes
),
faults AS (
  SELECT
    'error' AS severity, 'no_replica' AS kind, n.layer, CAST(NULL AS BIGINT) AS gpu, n.logical_expert,
    say('placement.no_replica', n.logical_expert) AS detail
  FROM needed AS n LEFT ANTI JOIN expert_placement AS p ON p.layer = n.layer AND p.logical_expert = n.logical_expert
  UNION ALL
  SELECT
    'error' AS severity, 'id_out_of_range' AS kind, layer, gpu, logical_expert,
    say('placement.id_out_of_range', physical_expert, logical_expert, last => experts - 1) AS detail
  FROM setup CROSS JOIN expert_placement
  WHERE logical_expert NOT BETWEEN 0 AND experts - 1
  UNION ALL
  SELECT
    'warning' AS severity, 'duplicate_on_gpu' AS kind, layer, gpu, logical_expert,
    say(CASE WHEN gpu = 0 AND max(gpus) > 1 THEN 'placement.duplicate_on_first_gpu' ELSE 'placement.duplicate_on_gpu' END,
      gpu, logical_expert, slots => count(*)) AS detail
  FROM setup CROSS JOIN expert_placement
  WHERE gpu IS NOT NULL AND logical_expert BETWEEN 0 AND experts - 1
  GROUP BY layer, gpu, logical_expert HAVING count(*) > 1
  UNION ALL
  SELECT
    'warning' AS severity, 'uneven_slots' AS kind, layer, gpu, CAST(NULL AS BIGINT) AS logical_expert,
    say('placement.uneven_slots', gpu, slots, usual) AS detail
  FROM usual_sizes
  WHERE slots <> usual
)
SELECT * FROM faults ORDER BY severity, kind, layer, gpu, logical_expert, detail
