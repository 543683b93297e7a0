-- The sampled ranks whose cards wait long enough for their hosts to be looked into. For `slow-card`, that is one host-bound rank of each stage.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks, which opens no timeline unless it is told to.
-- @columns rank BIGINT, stage BIGINT, steps BIGINT, is_coarse BOOLEAN, serves BOOLEAN, first_ns BIGINT, compute_us DOUBLE,
--   transfer_us DOUBLE, peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE, step_us DOUBLE
SELECT * FROM _samples
QUALIFY NOT $for_verdict OR host_us > $host_bound_share * step_us AND row_number() OVER (PARTITION BY stage ORDER BY host_us, rank) = 1
