-- How the engine must be started for a plan's figures to hold.
--
-- @columns note TEXT
SELECT say('plan_usage.' || engine, layers, gpus, nodes => gpus / gpus_per_node, spare => slots - experts, tensor_parallel) AS note
FROM _expert_plan_setup
