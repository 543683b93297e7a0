-- Each layer's routes, as one list. An engine's own table is in `_expert_engine_picks`.
--
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = 'balanced-local'  How tokens are split over an expert's replicas.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @columns layer BIGINT, plan STRUCT[]
SELECT layer, plan_dispatch($policy, $slack, $static, gpus, gpus_per_node, physical_expert, gpu, logical_expert, tokens) AS plan
FROM _expert_slots WHERE $policy NOT IN ('sglang', 'vllm-ascend') GROUP BY layer
