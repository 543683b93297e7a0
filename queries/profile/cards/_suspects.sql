-- The ranks that are slow by their own work, each with its main cause. Figures are means over all steps.
WITH blamed AS (
  SELECT rank, stage, array_sort(array_agg(DISTINCT step)) AS steps,
    sum(excess_us) FILTER (WHERE cause = 'host_dispatch') AS host_us,
    sum(excess_us) FILTER (WHERE cause = 'compute') AS computing_us,
    bool_or(is_hosts) AS is_hosts,
    sum(waited_for_us) >= 0.25 * sum(excess_us) AS is_waited_for
  FROM _slow_steps
  WHERE stays
  GROUP BY rank, stage
),
caused AS (
  SELECT rank, stage, b.steps, is_waited_for, is_hosts, greatest(host_us, computing_us) / t.steps AS excess_us, min_cost_us,
    classify_bottleneck(host_us, 0, computing_us, 0, NULL, NULL, 0)['cause'] AS cause
  FROM _step_time t CROSS JOIN blamed b
)
SELECT rank, stage, steps, cause, excess_us, is_waited_for,
  row_number() OVER (PARTITION BY cause ORDER BY excess_us DESC, rank) AS place
FROM caused
WHERE excess_us >= min_cost_us OR is_hosts
