-- Each rank's mean step, by part. Where steps are not marked, or the job serves, a step is one iteration.
--
-- @columns rank BIGINT, stage BIGINT, steps BIGINT, is_coarse BOOLEAN, serves BOOLEAN, first_ns BIGINT, compute_us DOUBLE,
--   transfer_us DOUBLE, peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE, step_us DOUBLE
WITH sums AS (
  SELECT rank, CASE WHEN bool_and(phase = 'train' AND step IS NOT NULL) THEN count(DISTINCT step) ELSE count(*) END AS steps,
    bool_or(is_coarse) AS is_coarse, bool_or(phase <> 'train') AS serves, min(start_ns) AS first_ns, sum(compute_us) AS compute_us,
    sum(transfer_us) AS transfer_us, sum(peer_wait_us) AS peer_wait_us, sum(pipeline_wait_us) AS pipeline_wait_us, sum(host_us) AS host_us
  FROM _budgets
  GROUP BY rank
)
SELECT s.rank, stage, steps, is_coarse, serves, first_ns, compute_us / steps AS compute_us, transfer_us / steps AS transfer_us,
  peer_wait_us / steps AS peer_wait_us, pipeline_wait_us / steps AS pipeline_wait_us, host_us / steps AS host_us,
  (compute_us + transfer_us + peer_wait_us + pipeline_wait_us + host_us) / steps AS step_us
FROM sums s JOIN _stages g ON g.rank = s.rank
