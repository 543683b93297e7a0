-- Each host call's extra time per step on a rank against its peer, and what kind of extra time that is.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, level TEXT, name TEXT, filler TEXT, own_calls DOUBLE, own_us DOUBLE, peer_calls DOUBLE,
--   peer_us DOUBLE, longest_us DOUBLE, extra_us DOUBLE, kind TEXT
WITH apis AS (
  SELECT rank, level, api_name AS name, sum(count * share) AS calls, sum(total_us * share) AS total_us, max(max_us) AS max_us,
    CASE
      WHEN api_name ILIKE '%malloc%' OR api_name ILIKE '%rtFree%' OR api_name ILIKE '%MapMem%' THEN 'allocator'
      WHEN api_name ILIKE '%compile%' AND api_name NOT ILIKE '%execute%' THEN 'compilation'
    END AS filler
  FROM _api_totals
  WHERE share IS NOT NULL AND rank IN (SELECT unnest([rank, peer]) FROM _candidates WHERE part = 'host')
  GROUP BY rank, level, api_name
),
events AS (
  SELECT rank, name, count(*) AS calls, sum(duration_us) AS total_us, max(duration_us) AS max_us,
    CASE WHEN kind = 'gc' THEN 'garbage_collection' WHEN kind = 'queue' THEN 'dispatch_queue' ELSE 'data_loading' END AS filler
  FROM summaries.framework_ops
  WHERE rank IN (SELECT unnest([rank, peer]) FROM _candidates WHERE part = 'host')
    AND (kind = 'gc' OR kind = 'queue' AND name LIKE 'Enqueue%' OR name ILIKE '%dataloader%')
  GROUP BY rank, name, kind
),
host AS (
  SELECT rank, level, name, calls, total_us, max_us, filler FROM apis
  UNION ALL
  SELECT rank, 'framework', CASE filler WHEN 'dispatch_queue' THEN 'Enqueue' ELSE name END, calls, total_us, max_us, filler FROM events
),
-- Host calls per step on the ranks whose host is looked into, with what can fill a gap between calls.
-- `filler` names what an API or a framework event is doing when it is not ordinary launching.
drilled AS (
  SELECT a.rank, level, name, filler, sum(CAST(calls AS DOUBLE) / h.steps) AS calls, sum(total_us / h.steps) AS total_us, max(max_us) AS max_us
  FROM host a JOIN _healthy_ranks h ON h.rank = a.rank
  GROUP BY a.rank, level, name, filler
),
covered AS (
  SELECT DISTINCT rank FROM drilled QUALIFY level <> 'framework' OR bool_and(level = 'framework') OVER ()
),
pairs AS (
  SELECT c.scope, c.rank, first_value(c.peer ORDER BY c.place) AS peer
  FROM _candidates c JOIN covered own ON own.rank = c.rank JOIN covered other ON other.rank = c.peer
  WHERE c.part = 'host'
  GROUP BY c.scope, c.rank
),
compared AS (
  SELECT p.scope, p.rank, p.peer, a.level, a.name, a.filler,
    sum(CASE WHEN a.rank = p.rank THEN a.calls ELSE 0 END) AS own_calls,
    sum(CASE WHEN a.rank = p.rank THEN a.total_us ELSE 0 END) AS own_us,
    sum(CASE WHEN a.rank = p.peer THEN a.calls ELSE 0 END) AS peer_calls,
    sum(CASE WHEN a.rank = p.peer THEN a.total_us ELSE 0 END) AS peer_us,
    max(CASE WHEN a.rank = p.rank THEN a.max_us ELSE 0 END) AS longest_us
  FROM pairs p JOIN drilled a ON a.rank IN (p.rank, p.peer)
  GROUP BY 1, 2, 3, 4, 5, 6
)
SELECT *, own_us - peer_us AS extra_us,
  CASE
    -- A sync that merely waits is a symptom. Only its count matters.
    WHEN name ILIKE '%synchronize%' THEN 'sync'
    WHEN filler IS NOT NULL THEN 'gap'
    -- One long call is a stall, even inside a launch.
    WHEN 2 * longest_us >= own_us - peer_us AND longest_us > 20 * own_us / nullif(own_calls, 0) THEN 'gap'
    WHEN name ILIKE '%launch%' OR name ILIKE 'aclnn%' OR own_calls >= $frequent_call * max(own_calls) OVER (PARTITION BY scope, rank) THEN 'launch'
    ELSE 'gap'
  END AS kind
FROM compared
