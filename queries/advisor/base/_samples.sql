-- The ranks that are looked into.
--
-- @columns rank BIGINT, stage BIGINT, steps BIGINT, is_coarse BOOLEAN, serves BOOLEAN, first_ns BIGINT, compute_us DOUBLE,
--   transfer_us DOUBLE, peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE, step_us DOUBLE
SELECT * FROM _rank_budgets WHERE rank IN (SELECT DISTINCT sample FROM _stand_ins)
