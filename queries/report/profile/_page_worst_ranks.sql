-- `step-summary`, from the rank with the most excess down.
--
-- @columns rank BIGINT, stage BIGINT, steps BIGINT, step_ms DOUBLE, computing_ms DOUBLE, communication_ms DOUBLE, free_ms DOUBLE,
--   preparing_ms DOUBLE, computing_excess_ms DOUBLE, host_excess_ms DOUBLE
SELECT * FROM step_summary ORDER BY computing_excess_ms + host_excess_ms DESC NULLS LAST, rank
