-- Each cause of waiting on each of those ranks, in words, with the remedy that fits the job.
-- The dispatch queue's second level is refused under graph capture, which servers use unless they are told not to.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks.
-- @columns rank BIGINT, cause TEXT, us DOUBLE, first_us DOUBLE, name TEXT, source TEXT, is_traced BOOLEAN, is_timed BOOLEAN, evidence TEXT,
--   topic TEXT
WITH job AS (
  SELECT serves, coalesce(has_graphs, false) AS has_graphs, is_traced, queue, is_ascend
  FROM _mean_step CROSS JOIN (SELECT bool_or(is_graph) AS has_graphs FROM _host_totals)
  CROSS JOIN (
    SELECT coalesce(bool_or(name IN ('with_stack', 'with_modules') AND value = 'true'), false) AS is_traced,
      max(value) FILTER (WHERE name = 'TASK_QUEUE_ENABLE') AS queue, count(*) FILTER (WHERE name = 'schemaVersion') = 0 AS is_ascend
    FROM summaries.profiler_settings WHERE rank IN (SELECT rank FROM _idle_ranks))
)
SELECT rank, cause, us + first_us AS us, first_us, name, source, is_traced, is_timed,
  concat_ws(' ',
    say('opportunity.' || CASE WHEN cause IN ('launch_overhead', 'host_stall') THEN cause WHEN is_timed THEN 'timed' ELSE 'untimed' END,
      rank, us => us + first_us, host_us, short_gaps, long_gaps, name, calls, total_us, limit_us => $long_gap_us),
    say(CASE WHEN cause = 'host_stall' AND name IS NOT NULL THEN 'opportunity.mostly_in' END, name),
    say(CASE WHEN 4 * first_us > us THEN 'opportunity.before_first' END, first_us)) AS evidence,
  CASE WHEN cause <> 'launch_overhead' THEN cause WHEN has_graphs THEN 'launch_with_graphs' WHEN serves THEN 'launch_serving'
    WHEN NOT is_ascend THEN 'launch_elsewhere' WHEN queue = '2' THEN 'launch_queued' ELSE 'launch_overhead' END AS topic
FROM job CROSS JOIN _host_causes
WHERE cause <> 'unknown'
