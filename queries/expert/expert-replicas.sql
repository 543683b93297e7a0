-- Where each expert's replicas are, as the lists that `pick_expert` takes.
--
-- @column layer          BIGINT    Row of the placement.
-- @column logical_expert BIGINT    The expert.
-- @column replicas       BIGINT    How many slots hold it.
-- @column slots          BIGINT[]  Those slots, in ascending order.
-- @column gpus           BIGINT[]  The GPU of each; NULLs if the number of GPUs is not known.
SELECT
  layer, logical_expert, count(*) AS replicas,
  -- Slots are numbered GPU by GPU, so the two sorted lists stay in step.
  array_sort(array_agg(physical_expert)) AS slots, array_sort(array_agg(gpu)) AS gpus
FROM expert_placement
GROUP BY layer, logical_expert
ORDER BY layer, logical_expert
