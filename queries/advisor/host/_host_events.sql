-- Those ranks' host events that a check names, or that are long enough to explain a stall. An API call has the line of the event around it.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks.
-- @columns rank BIGINT, name TEXT, op TEXT, start_ns BIGINT, end_ns BIGINT, duration_us DOUBLE, is_api BOOLEAN, source TEXT
WITH ops AS (
  SELECT * FROM framework_ops WHERE NOT $for_verdict AND rank IN (SELECT rank FROM _idle_ranks)
  UNION ALL
  SELECT * FROM summaries.framework_ops WHERE $for_verdict AND rank IN (SELECT rank FROM _idle_ranks)
),
apis AS (
  SELECT * FROM api_calls WHERE NOT $for_verdict AND rank IN (SELECT rank FROM _idle_ranks)
  UNION ALL
  SELECT * FROM summaries.api_calls WHERE $for_verdict AND rank IN (SELECT rank FROM _idle_ranks)
),
events AS (
  SELECT rank, thread, name, coalesce(outer_op, name) AS op, start_ns, end_ns, duration_us, own_frame(stack, $framework_frames, $installed_frames) AS source,
    false AS is_api
  FROM ops WHERE duration_us >= $long_event_us OR kind = 'gc'
  UNION ALL
  SELECT rank, thread, api_name, api_name AS op, start_ns, end_ns, duration_us, NULL AS source, true FROM apis WHERE 10 * duration_us >= $long_event_us
),
placed AS (
  SELECT *, last_value(CASE WHEN NOT is_api THEN source END) IGNORE NULLS OVER earlier AS around,
    last_value(CASE WHEN source IS NOT NULL THEN end_ns END) IGNORE NULLS OVER earlier AS around_end_ns
  FROM events
  WINDOW earlier AS (PARTITION BY rank, thread ORDER BY start_ns, is_api, end_ns DESC)
)
SELECT rank, name, op, start_ns, end_ns, duration_us, is_api, coalesce(source, CASE WHEN around_end_ns >= start_ns THEN around END) AS source FROM placed
