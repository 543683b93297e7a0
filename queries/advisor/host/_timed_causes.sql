-- The time in those gaps that goes to each cause, op and line, where the host's events have instants.
-- What no check names is launching in a short gap, and a stall in a long one.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks.
-- @columns rank BIGINT, cause TEXT, span TEXT, op TEXT, source TEXT, us DOUBLE
WITH named AS (
  SELECT e.rank, cause, layer, op, source, start_ns, end_ns, e.name
  FROM _host_events e JOIN _host_totals t ON t.rank = e.rank AND t.name = e.name
  WHERE start_ns IS NOT NULL AND (cause IS NOT NULL OR duration_us >= $long_event_us)
),
-- A sync reaches into the gap in which it ends.
syncs AS (
  SELECT *, min(CASE WHEN cause IS NULL THEN end_ns END) OVER later AS gap_end_ns
  FROM (SELECT * FROM named WHERE cause = 'sync' UNION ALL BY NAME SELECT rank, end_ns FROM _host_gaps)
  WINDOW later AS (PARTITION BY rank ORDER BY end_ns DESC)
),
events AS (
  SELECT rank, cause, coalesce(layer, CASE WHEN name LIKE 'Dequeue%' THEN 100 ELSE 101 END) AS layer, op, source, start_ns, end_ns
  FROM named WHERE cause IS DISTINCT FROM 'sync'
  UNION ALL
  SELECT rank, cause, layer, op, source, start_ns, least(gap_end_ns, end_ns + (end_ns - start_ns)) FROM syncs WHERE cause = 'sync'
),
claimed AS (
  SELECT *, claim_time(layer, start_ns, end_ns) OVER (PARTITION BY rank, span) / 1e3 AS us
  FROM (
    SELECT * FROM events CROSS JOIN (VALUES ('first'), ('long'), ('short')) AS spans(span) WHERE cause IS NOT NULL OR span <> 'short'
    UNION ALL BY NAME
    SELECT *, 0 AS layer FROM _host_gaps)
)
SELECT rank, coalesce(cause, CASE span WHEN 'short' THEN 'launch_overhead' ELSE 'host_stall' END) AS cause, span, op, source, sum(us) AS us
FROM claimed
GROUP BY 1, 2, 3, 4, 5
