-- The steps in which a rank is slower than its peers, and whether that stays with the rank or moves between ranks.
--
-- @param min_share DOUBLE = 0.03 Report what costs at least this share of the step.
WITH excesses AS (
  SELECT rank, step, stage, 'host_dispatch' AS cause, host_us AS own_us, peer_host_us AS peer_us, peer_host_us AS fixed_us,
    peer_waiting_us - waiting_us AS waited_for_us, step_us
  FROM _compared_steps
  UNION ALL
  -- Work that moves can only be spread, not removed.
  SELECT rank, step, stage, 'compute', computing_us, peer_computing_us, mean_computing_us, peer_waiting_us - waiting_us, step_us
  FROM _compared_steps
),
slow AS (
  SELECT rank, step, stage, cause, own_us, peer_us, own_us - peer_us AS excess_us, own_us - fixed_us AS moving_us, waited_for_us,
    -- A rank that loses the same in every step is at fault even beside larger stalls, unless slow steps are so common
    -- that chance explains it.
    t.steps >= 3 AND count(*) OVER own = t.steps
      AND min(own_us - peer_us) OVER own >= 0.8 * max(own_us - peer_us) OVER own
      AND count(*) OVER (PARTITION BY cause) <= t.rank_steps / 3.0 AS is_steady
  FROM _step_time t CROSS JOIN excesses e
  WHERE own_us - peer_us >= e.step_us * $min_share
    -- Host time varies by a tenth between the healthy ranks of a host-bound job.
    AND (cause = 'compute' OR own_us >= 1.1 * peer_us)
  WINDOW own AS (PARTITION BY cause, rank)
),
judged AS (
  SELECT * EXCLUDE (is_steady),
    is_steady OR is_persistent(rank, step, excess_us, 0.5, 0.8) OVER (PARTITION BY cause, is_steady) AS stays
  FROM slow
),
-- Stalls that move, but only among the cards of one host of several, are that host's.
one_host AS (
  SELECT cause
  FROM (SELECT count(DISTINCT host) AS hosts FROM _stages) CROSS JOIN judged j JOIN _stages g ON g.rank = j.rank
  WHERE NOT stays AND cause = 'host_dispatch' AND hosts > 1
  GROUP BY cause
  HAVING count(DISTINCT g.host) = 1 AND count(g.host) = count(*) AND count(DISTINCT j.rank) >= 4 AND count(*) >= 8
)
SELECT j.* EXCLUDE (stays), j.stays OR h.cause IS NOT NULL AS stays, NOT j.stays AND h.cause IS NOT NULL AS is_hosts
FROM judged j LEFT JOIN one_host h ON h.cause = j.cause
