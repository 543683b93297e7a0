-- What the capture does not allow to be checked, and what distorts it.
--
-- @column text TEXT One limit of this report.
WITH sampled AS (
  SELECT s.rank, is_coarse, k.shaped > 0 AS has_shapes, k.has_peak, k.has_cores, h.is_timed, t.rank IS NOT NULL AS has_apis
  FROM _samples s
  LEFT JOIN (SELECT rank, count(input_shapes) AS shaped, count(peak_tflops) > 0 AS has_peak, count(core_type) > 0 AS has_cores FROM _sample_kernels GROUP BY rank) k ON k.rank = s.rank
  LEFT JOIN (SELECT DISTINCT rank, is_timed FROM _host_causes(for_verdict => false)) h ON h.rank = s.rank
  LEFT JOIN (SELECT DISTINCT rank FROM _host_totals(for_verdict => false) WHERE is_api) t ON t.rank = s.rank
),
limits AS (
  SELECT unnest([2, 3, 4]) AS place, rank, unnest([
    CASE WHEN is_coarse THEN 'advisor.no_kernels' WHEN has_shapes IS NOT TRUE THEN 'advisor.no_shapes' WHEN NOT has_peak THEN 'advisor.no_peak' END,
    CASE WHEN is_timed THEN NULL WHEN has_apis THEN 'advisor.only_totals' ELSE 'advisor.no_host' END,
    CASE WHEN is_timed AND watched IS NULL THEN 'advisor.no_gc' END]) AS why
  FROM sampled LEFT JOIN (SELECT rank AS watched FROM _sample_settings WHERE name = 'gc_detect_threshold') g ON watched = rank
)
SELECT text FROM (
  SELECT place, say(why, ranks => array_agg(rank)) AS text FROM limits GROUP BY place, why
  UNION ALL
  SELECT 1, say(CASE WHEN count(*) > 0 THEN 'advisor.traced' END, options => array_sort(array_agg(DISTINCT name)))
  FROM _sample_settings WHERE name IN ('with_stack', 'with_modules') AND value = 'true'
  UNION ALL
  SELECT 5, say(CASE WHEN count(*) < max(ranks) THEN 'advisor.sampled' END, ranks => array_agg(rank)) FROM _samples CROSS JOIN (SELECT ranks FROM _mean_step)
  UNION ALL
  SELECT 6, say(CASE WHEN ranks < job_ranks THEN 'advisor.partial' WHEN NOT has_links AND ranks_with_calls > 0 THEN 'advisor.no_links' END, ranks, job_ranks) FROM _capture
  UNION ALL
  SELECT 0, say(CASE WHEN count(*) > 0 THEN 'unchecked.damaged' END, files => count(*), ranks => array_agg(DISTINCT rank))
  FROM (SELECT DISTINCT rank, file FROM input_problems CROSS JOIN (SELECT count(*) AS savings FROM _ranked_savings))
)
WHERE text IS NOT NULL
ORDER BY place, text
