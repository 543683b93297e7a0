-- One row: the step, and its parts, as means over the ranks.
--
-- @columns ranks BIGINT, steps BIGINT, serves BOOLEAN, step_us DOUBLE, compute_us DOUBLE, transfer_us DOUBLE, peer_wait_us DOUBLE,
--   pipeline_wait_us DOUBLE, host_us DOUBLE
SELECT count(*) AS ranks, max(steps) AS steps, bool_or(serves) AS serves, avg(step_us) AS step_us, avg(compute_us) AS compute_us,
  avg(transfer_us) AS transfer_us, avg(peer_wait_us) AS peer_wait_us, avg(pipeline_wait_us) AS pipeline_wait_us, avg(host_us) AS host_us
FROM _rank_budgets
