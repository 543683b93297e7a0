-- The step and its largest part, the fix that saves most, and how much of the cube's peak is used.
--
-- @column text TEXT One sentence or two.
WITH largest AS (
  SELECT part, sum(share) AS share FROM why_slow_budget GROUP BY part ORDER BY share DESC, part LIMIT 1
),
used AS (
  SELECT avg(utilization) AS utilization, max(peak_tflops) AS peak_tflops
  FROM (
    SELECT sum(flops * step_calls) / max(step_us * peak_tflops * 1e6) AS utilization, max(peak_tflops) AS peak_tflops
    FROM _sample_kernels JOIN _samples USING (rank) WHERE is_cube GROUP BY rank
    HAVING sum(us) FILTER (WHERE flops > 0) >= $counted_share * sum(us))
),
sentences AS (
  SELECT unnest([
    say(CASE WHEN m.ranks = 0 THEN 'advisor.no_steps' WHEN serves THEN 'advisor.iteration' ELSE 'advisor.step' END,
      step_us => m.step_us, share, part => say('part.' || part), ranks => m.ranks),
    say(CASE WHEN m.ranks = 0 THEN NULL WHEN kind IS NULL THEN 'advisor.nothing' ELSE 'advisor.first' END, what => say('fix.' || kind), us, share => us / m.step_us,
      bound => say(CASE WHEN is_upper_bound THEN 'advisor.at_most' END), least => $min_saving),
    say(CASE WHEN utilization IS NOT NULL THEN 'advisor.utilization' END, utilization, peak_tflops)]) AS text
  FROM _mean_step m CROSS JOIN used LEFT JOIN largest ON true LEFT JOIN _ranked_savings s ON s.place = 1
)
SELECT text FROM sentences WHERE text IS NOT NULL
