-- The ranks that are slow too regularly for chance, however large the stalls of other ranks beside them.
-- A test passes if chance would show as much on any of the job's ranks in under one capture of a hundred.
--
-- @columns cause TEXT, rank BIGINT
WITH placed AS (
  SELECT *, percent_rank() OVER (PARTITION BY cause, stage, step ORDER BY own_us) AS place FROM _excesses
),
ranks AS (
  SELECT cause, stage, rank, count(*) AS steps, count(*) FILTER (WHERE is_slow) AS slow_steps,
    min(own_us - peer_us) >= 0.8 * max(own_us - peer_us) AS is_even, median(own_us - fixed_us) AS usual_excess_us,
    -- In standard deviations of a rank whose place among its peers is random.
    sum(place - 0.5) FILTER (WHERE peers > 1) / sqrt(sum((peers + 1) / (12.0 * nullif(peers - 1, 0)))) AS z
  FROM placed
  GROUP BY cause, stage, rank
),
rated AS (
  SELECT *, count(*) OVER job AS ranks, CAST(slow_steps AS DOUBLE) / steps AS own_rate,
    greatest(avg(CAST(slow_steps AS DOUBLE) / steps) OVER job,
      CAST(sum(slow_steps) OVER peers - slow_steps AS DOUBLE) / nullif(sum(steps) OVER peers - steps, 0)) AS rate
  FROM ranks
  WINDOW job AS (PARTITION BY cause), peers AS (PARTITION BY cause, stage)
)
SELECT cause, rank
FROM _step_time t CROSS JOIN rated r
WHERE slow_steps >= 3 AND (
  -- It loses the same in every step, and slow steps are not common.
  own_rate = 1 AND is_even AND rate <= 1 / 3.0
  -- It is slow in many more steps than the others: the Chernoff bound on a binomial tail.
  OR own_rate > rate AND ranks * power(rate / own_rate, slow_steps)
    * power((1 - rate) / greatest(1 - own_rate, 1e-9), r.steps - slow_steps) < 0.01
  -- The work of all ranks varies, but it is nearly always among the last: a normal tail.
  OR cause = 'compute' AND usual_excess_us >= min_cost_us AND z > 1 AND ranks * exp(-z * z / 2) / (2.5 * z) < 0.01)
