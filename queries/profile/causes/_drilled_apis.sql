-- Host calls per step on the ranks whose host is looked into, with what can fill a gap between calls.
--
-- `filler` names what an API or a framework event is doing when it is not ordinary launching.
--
-- @columns rank BIGINT, level TEXT, name TEXT, filler TEXT, calls DOUBLE, total_us DOUBLE, max_us DOUBLE
WITH apis AS (
  SELECT rank, level, api_name AS name, sum(count) AS calls, sum(total_us) AS total_us, max(max_us) AS max_us,
    CASE
      WHEN api_name ILIKE '%malloc%' OR api_name ILIKE '%rtFree%' OR api_name ILIKE '%MapMem%' THEN 'allocator'
      WHEN api_name ILIKE '%compile%' AND api_name NOT ILIKE '%execute%' THEN 'compilation'
    END AS filler
  FROM api_statistic
  WHERE rank IN (SELECT rank FROM _drilled_ranks WHERE cause = 'host_dispatch')
  GROUP BY rank, level, api_name
),
events AS (
  SELECT rank, name, count(*) AS calls, sum(duration_us) AS total_us, max(duration_us) AS max_us,
    CASE WHEN kind = 'gc' THEN 'garbage_collection' WHEN kind = 'queue' THEN 'dispatch_queue' ELSE 'data_loading' END AS filler
  FROM framework_ops
  WHERE rank IN (SELECT rank FROM _drilled_ranks WHERE cause = 'host_dispatch')
    AND (kind = 'gc' OR kind = 'queue' AND name LIKE 'Enqueue%' OR name ILIKE '%dataloader%')
  GROUP BY rank, name, kind
),
host AS (
  SELECT rank, level, name, calls, total_us, max_us, filler FROM apis
  UNION ALL
  SELECT rank, 'framework', CASE filler WHEN 'dispatch_queue' THEN 'Enqueue' ELSE name END, calls, total_us, max_us, filler FROM events
)
SELECT a.rank, level, name, filler, sum(CAST(calls AS DOUBLE) / h.steps) AS calls, sum(total_us / h.steps) AS total_us, max(max_us) AS max_us
FROM host a JOIN _healthy_ranks h ON h.rank = a.rank
GROUP BY a.rank, level, name, filler
