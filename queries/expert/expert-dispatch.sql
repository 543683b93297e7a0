-- The share of each expert's tokens that each GPU should send to each replica.
-- Weights sum to 1 for each layer, source and expert; replicas that a source does not use have no row.
-- Next: `ascq export dispatch` writes the same as arrays.
--
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = 'balanced-local'  How tokens are split over an expert's replicas.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @column layer           BIGINT  Row of the placement.
-- @column source_gpu      BIGINT  The GPU that sends.
-- @column logical_expert  BIGINT  The expert that the router chose.
-- @column physical_expert BIGINT  The slot of the replica.
-- @column tier            TEXT    `same_gpu`, `same_node` or `cross_node`.
-- @column weight          DOUBLE  Above 0 and at most 1.
-- @notes _expert_notes
-- @inline
SELECT layer, source_gpu, logical_expert, physical_expert, tier, weight
FROM _expert_routes(policy => $policy, slack => $slack, static => $static)
ORDER BY layer, source_gpu, logical_expert, physical_expert
