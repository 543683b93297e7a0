-- Allocated and reserved memory over the capture, on the sampled rank with the highest peak. Each point is the most in its stretch of time.
--
-- @columns band TEXT, joined BIGINT, mark TEXT, time_ms DOUBLE, mib DOUBLE
WITH samples AS (
  SELECT * FROM memory_usage WHERE rank IN (SELECT rank FROM _samples) AND component = 'PTA' AND timestamp_ns IS NOT NULL
),
fullest AS (
  SELECT rank, min(timestamp_ns) AS first_ns, max(timestamp_ns) - min(timestamp_ns) + 1 AS span_ns FROM samples GROUP BY rank ORDER BY max(allocated_bytes) DESC, rank LIMIT 1
),
bins AS (
  SELECT f.rank, min(timestamp_ns - first_ns) / 1e6 AS time_ms, max(allocated_bytes) / 1048576e0 AS allocated, max(reserved_bytes) / 1048576e0 AS reserved
  FROM samples s JOIN fullest f ON f.rank = s.rank
  GROUP BY f.rank, floor(400e0 * (timestamp_ns - first_ns) / span_ns)
)
SELECT say(CASE place WHEN 1 THEN 'label.allocated' ELSE 'label.reserved' END, rank) AS band, 1 AS joined,
  CASE WHEN place = 1 AND row_number() OVER (PARTITION BY place ORDER BY allocated DESC, time_ms) = 1 THEN concat(CAST(round(allocated) AS BIGINT), ' MiB') END AS mark,
  round(time_ms, 3) AS time_ms, round([allocated, reserved][place], 1) AS mib
FROM bins CROSS JOIN (VALUES (1), (2)) AS series(place)
ORDER BY place, time_ms
