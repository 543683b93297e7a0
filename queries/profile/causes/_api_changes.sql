-- Each host call's extra time per step on a rank against its peer, and what kind of extra time that is.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, level TEXT, name TEXT, filler TEXT, own_calls DOUBLE, own_us DOUBLE, peer_calls DOUBLE,
--   peer_us DOUBLE, longest_us DOUBLE, extra_us DOUBLE, kind TEXT
WITH covered AS (
  SELECT DISTINCT rank FROM _drilled_apis WHERE level <> 'framework'
),
pairs AS (
  SELECT c.scope, c.rank, first_value(c.peer ORDER BY c.place) AS peer
  FROM _candidates c JOIN covered own ON own.rank = c.rank JOIN covered other ON other.rank = c.peer
  WHERE c.cause = 'host_dispatch'
  GROUP BY c.scope, c.rank
),
compared AS (
  SELECT p.scope, p.rank, p.peer, a.level, a.name, a.filler,
    sum(CASE WHEN a.rank = p.rank THEN a.calls ELSE 0 END) AS own_calls,
    sum(CASE WHEN a.rank = p.rank THEN a.total_us ELSE 0 END) AS own_us,
    sum(CASE WHEN a.rank = p.peer THEN a.calls ELSE 0 END) AS peer_calls,
    sum(CASE WHEN a.rank = p.peer THEN a.total_us ELSE 0 END) AS peer_us,
    max(CASE WHEN a.rank = p.rank THEN a.max_us ELSE 0 END) AS longest_us
  FROM pairs p JOIN _drilled_apis a ON a.rank IN (p.rank, p.peer)
  GROUP BY 1, 2, 3, 4, 5, 6
)
SELECT *, own_us - peer_us AS extra_us,
  CASE
    -- A sync that merely waits is a symptom. Only its count matters.
    WHEN name ILIKE '%synchronize%' THEN 'sync'
    WHEN filler IS NOT NULL THEN 'gap'
    -- One long call is a stall, even inside a launch.
    WHEN longest_us >= 0.5 * (own_us - peer_us) AND longest_us > 20 * own_us / nullif(own_calls, 0) THEN 'gap'
    WHEN name ILIKE '%launch%' OR name ILIKE 'aclnn%' OR own_calls >= 0.2 * max(own_calls) OVER (PARTITION BY scope, rank) THEN 'launch'
    ELSE 'gap'
  END AS kind
FROM compared
