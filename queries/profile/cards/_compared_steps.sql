-- The steps that ranks are judged by.
--
-- @columns rank BIGINT, step BIGINT, stage BIGINT, computing_us DOUBLE, host_us DOUBLE, waiting_us DOUBLE, peers BIGINT, step_us DOUBLE,
--   peer_computing_us DOUBLE, mean_computing_us DOUBLE, peer_waiting_us DOUBLE, preparing_us DOUBLE, stage_host_us DOUBLE,
--   stage_work_us DOUBLE, peer_host_us DOUBLE, is_stall BOOLEAN
SELECT r.*, s.step IS NOT NULL AS is_stall FROM _referred_steps r LEFT JOIN _shared_stalls s ON s.step = r.step WHERE is_set_aside IS NOT TRUE
