-- Each rank's host time and compute in a step, against the reference. `fixed_us` is what a fix for the whole cluster would leave.
--
-- @param min_share DOUBLE = 0.03 Report what costs at least this share of the step.
WITH causes AS (
  SELECT rank, step, stage, peers, 'host_dispatch' AS cause, host_us AS own_us, peer_host_us AS peer_us, peer_host_us AS fixed_us,
    peer_waiting_us - waiting_us AS waited_for_us, step_us
  FROM _compared_steps
  UNION ALL
  -- Work that moves can only be spread, not removed.
  SELECT rank, step, stage, peers, 'compute', computing_us, peer_computing_us, mean_computing_us, peer_waiting_us - waiting_us, step_us
  FROM _compared_steps
)
SELECT *,
  -- Host time varies by a tenth between the healthy ranks of a host-bound job.
  own_us - peer_us >= step_us * $min_share AND (cause = 'compute' OR own_us >= 1.1 * peer_us) AS is_slow
FROM causes
