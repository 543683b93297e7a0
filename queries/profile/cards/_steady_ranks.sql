-- For each rank and part of its work: whether it is slow too regularly for chance, however large the stalls of other ranks
-- beside it; and whether its load may be no more than the luck of the batches.
--
-- @columns part TEXT, rank BIGINT, is_steady BOOLEAN, is_luck BOOLEAN
WITH placed AS (
  SELECT *, percent_rank() OVER (PARTITION BY part, stage, replica, step ORDER BY own_us) AS place,
    dense_rank() OVER (PARTITION BY part, stage, replica ORDER BY tokens NULLS LAST) * CAST(tokens IS NOT NULL AS BIGINT) AS nth_length
  FROM _excesses
),
ranks AS (
  SELECT part, stage, replica, rank, count(*) AS steps, count(*) FILTER (WHERE is_slow) AS slow_steps, bool_and(has_pace) AS has_pace,
    min(excess_us) >= $most_steps * max(excess_us) AS is_even, median(moving_us / step_us) AS usual_share,
    max(nth_length) > 0 AND max(max(nth_length)) OVER (PARTITION BY part, stage, replica) > 2 AS lengths_vary, avg(excess_us) AS mean_us,
    coalesce(least(var_samp(own_us), 2 * var_samp(moving_us)), 0) AS variance,
    -- In standard deviations of a rank whose place among its peers is random.
    sum(2 * place - 1) FILTER (WHERE peers > 1) / sqrt(sum((peers + 1) / (3.0 * nullif(peers - 1, 0)))) AS z
  FROM placed
  GROUP BY part, stage, replica, rank
),
rated AS (
  SELECT *, count(*) OVER job AS ranks, CAST(slow_steps AS DOUBLE) / steps AS own_rate,
    greatest(avg(CAST(slow_steps AS DOUBLE) / steps) OVER job,
      CAST(sum(slow_steps) OVER peers - slow_steps AS DOUBLE) / nullif(sum(steps) OVER peers - steps, 0)) AS rate,
    -- Of a difference between two means, and more where few figures show it.
    sqrt(2 * greatest(sum(variance) OVER peers - variance, 0) / nullif(count(*) OVER peers - 1, 0) / steps)
      * (1 + 1.0 / greatest(sum(steps - 1) OVER peers - steps + 1, 1)) AS error_us,
    percent_rank() OVER (PARTITION BY part, stage, replica ORDER BY mean_us) AS mean_place, min(mean_us) OVER peers AS least_us
  FROM ranks
  WINDOW job AS (PARTITION BY part), peers AS (PARTITION BY part, stage, replica)
),
middles AS (
  SELECT *, max(mean_us) FILTER (WHERE 2 * mean_place <= 1) OVER (PARTITION BY part, stage, replica) AS middle_us FROM rated
)
SELECT part, rank,
  part = 'pace' AND own_rate >= $most_steps OR slow_steps >= 3 AND (
    -- It loses the same in every step, and slow steps are not common.
    own_rate = 1 AND is_even AND 3 * rate <= 1
    -- It is slow in many more steps than the others: the Chernoff bound on a binomial tail.
    OR own_rate > rate AND ranks * power(rate / own_rate, slow_steps) * power((1 - rate) / greatest(1 - own_rate, 1e-9), steps - slow_steps) < $chance
    -- The work of all ranks varies, but it is nearly always among the last: a normal tail.
    OR part = 'load' AND usual_share >= $min_share AND z > 1 AND ranks * exp(-z * z / 2) / (sqrt(2 * pi()) * z) < $chance) AS is_steady,
  -- Its mean must stand out from how the others vary over the steps, and from how the lighter half differ among themselves.
  part = 'load' AND (lengths_vary AND steps < $enough_steps
    OR mean_us - middle_us < $sure_sigmas * greatest(error_us, CASE WHEN has_pace THEN middle_us - least_us END)) AS is_luck
FROM middles
