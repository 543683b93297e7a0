-- The step, or each serving phase, in both runs, with how far the two may differ by chance.
--
-- Ranks wait for each other, so an iteration is one measurement, however many ran it. Its spread is taken within each size.
-- The spread of the ranks' own work is added, since another draw of cards would differ by that.
-- Few iterations widen the noise as Student's t does. One stall would widen it too, so a change also counts if it stands out
-- with each run's oddest iteration left out.
--
-- @columns figure TEXT, old_us DOUBLE, new_us DOUBLE, change DOUBLE, iterations BIGINT, noise DOUBLE, outcome TEXT
WITH iterations AS (
  SELECT figure, is_new, size, sum(weight) AS weight, avg(duration_us) AS us FROM _like_iterations GROUP BY figure, is_new, size, number
),
variants AS (
  SELECT *, sum(weight) OVER (PARTITION BY figure, is_new, is_trimmed) AS weights, avg(us) OVER (PARTITION BY figure, is_new, is_trimmed, size) AS usual_us
  FROM (
    SELECT *, count(*) OVER (PARTITION BY figure, is_new) > $least_iterations AND row_number() OVER (PARTITION BY figure, is_new ORDER BY oddity DESC, us) = 1 AS is_odd
    FROM (SELECT *, abs(us / nullif(median(us) OVER (PARTITION BY figure, is_new, size), 0) - 1) AS oddity FROM iterations))
  CROSS JOIN (VALUES (false), (true)) AS both_ways(is_trimmed)
  WHERE NOT (is_trimmed AND is_odd AND oddity > $least_change)
),
runs AS (
  SELECT figure, is_new, is_trimmed, sum(weight / weights * us) AS us, count(*) AS iterations, sum(power(weight / weights, 2)) AS squares,
    count(*) - count(DISTINCT size) AS freedom, sum(power(us / usual_us - 1, 2)) AS deviations
  FROM variants
  WHERE usual_us > 0
  GROUP BY figure, is_new, is_trimmed
),
cards AS (
  SELECT figure, median(abs(work_us - usual_us) / duration_us) / sqrt(count(*)) AS error
  FROM (
    SELECT figure, avg(compute_us) AS work_us, avg(duration_us) AS duration_us, median(avg(compute_us)) OVER (PARTITION BY figure, stage) AS usual_us
    FROM _like_iterations JOIN baseline._stages USING (rank) WHERE NOT is_new AND duration_us > 0 GROUP BY figure, stage, rank)
  GROUP BY figure
),
pairs AS (
  SELECT n.figure, n.is_trimmed, o.us AS old_us, n.us AS new_us, n.us / o.us - 1 AS change, least(n.iterations, o.iterations) AS iterations,
    CAST(nullif(n.freedom + o.freedom, 0) AS DOUBLE) AS freedom, n.deviations + o.deviations AS deviations, n.squares + o.squares AS squares
  FROM runs n JOIN runs o ON o.figure = n.figure AND o.is_trimmed = n.is_trimmed AND n.is_new AND NOT o.is_new
),
noisy AS (
  SELECT p.*, greatest($least_change, sqrt(freedom * (exp(power($noise_sigmas, 2) / (freedom - 1e0 / 2)) - 1) * deviations / freedom * squares
    + power($noise_sigmas * coalesce(error, 0), 2))) AS noise
  FROM pairs p LEFT JOIN cards c ON c.figure = p.figure
),
judged AS (
  SELECT a.* EXCLUDE (noise), CASE WHEN abs(t.change) > t.noise AND t.change * a.change > 0 OR abs(a.change) <= t.noise THEN least(a.noise, t.noise) ELSE a.noise END AS noise
  FROM noisy a JOIN noisy t ON t.figure = a.figure AND t.is_trimmed AND NOT a.is_trimmed
)
SELECT figure, old_us, new_us, change, iterations, CASE WHEN freedom IS NOT NULL THEN noise END AS noise, CASE
    WHEN is_mixed OR freedom IS NULL THEN 'cannot_tell'
    WHEN iterations > 1 AND change > noise THEN 'worse'
    WHEN iterations > 1 AND change < -noise THEN 'better'
    WHEN iterations < $least_iterations AND noise > $max_regression OR iterations = 1 OR change > $max_regression OR noise > $widest_noise THEN 'cannot_tell'
    ELSE 'same'
  END AS outcome
FROM judged CROSS JOIN _both_facts
