-- The layers that vllm-ascend would misroute. It takes the slots of a GPU from the number of different experts on GPU 0.
--
-- @columns layer BIGINT
SELECT layer FROM expert_placement CROSS JOIN expert_setup
WHERE gpu = 0 AND gpus > 1 GROUP BY layer HAVING count(*) > count(DISTINCT logical_expert)
