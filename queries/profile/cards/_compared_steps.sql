-- The rounds that ranks are judged by.
--
-- @columns rank BIGINT, step BIGINT, mark BIGINT, stage BIGINT, replica BIGINT, phase TEXT, peers BIGINT, step_us DOUBLE,
--   computing_us DOUBLE, host_us DOUBLE, waiting_us DOUBLE, pace DOUBLE, pace_error DOUBLE, has_slow_pace BOOLEAN, load_us DOUBLE,
--   tokens BIGINT, more_tasks DOUBLE, hidden_us DOUBLE, peer_computing_us DOUBLE, peer_load_us DOUBLE, middle_load_us DOUBLE,
--   mean_load_us DOUBLE, peer_waiting_us DOUBLE, stage_host_us DOUBLE, stage_work_us DOUBLE, peer_host_us DOUBLE, is_stall BOOLEAN
SELECT r.*, s.step IS NOT NULL AS is_stall FROM _referred_steps r LEFT JOIN _shared_stalls s ON s.step = r.step WHERE is_set_aside IS NOT TRUE
