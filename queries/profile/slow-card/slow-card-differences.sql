-- The ops, APIs and links that differ most on each finding's worst rank, per step.
--
-- @column kind            TEXT   `op`, `api` or `link`.
-- @column name            TEXT   The op type, API or link.
-- @column rank            BIGINT The slow rank.
-- @column ms              DOUBLE Its time there.
-- @column calls           DOUBLE Its calls; NULL for a link.
-- @column reference_rank  BIGINT The rank that it is compared with; NULL for a link, which is compared with all links like it.
-- @column reference_ms    DOUBLE That rank's time.
-- @column reference_calls DOUBLE That rank's calls.
WITH changes AS (
  SELECT scope, 'compute' AS cause, 'op' AS kind, op_type AS name, rank, own_us, own_calls, peer, peer_us, peer_calls FROM _op_changes
  UNION ALL
  -- Time in a sync that is not made more often is only waiting.
  SELECT scope, 'host_dispatch', 'api', name, rank, own_us, own_calls, peer, peer_us, peer_calls
  FROM _api_changes
  WHERE kind <> 'sync' OR own_calls > peer_calls
  UNION ALL
  SELECT 'link' AS scope, 'slow_link', 'link' AS kind, concat(transport, ' ', link), rank, transit_us / t.steps,
    NULL AS own_calls, NULL AS peer, peer_us / t.steps, NULL AS peer_calls
  FROM _capture t CROSS JOIN _slow_links
),
ranked AS (
  SELECT c.*, f.place, f.lost_us, row_number() OVER (PARTITION BY f.place
    ORDER BY c.name = f.culprit DESC NULLS LAST, round(own_us - peer_us) DESC, c.name) AS nth
  FROM _findings f JOIN changes c ON c.scope = f.scope AND c.cause = f.cause AND c.rank = f.worst
  WHERE is_finding AND (own_us - peer_us >= $shown_change * f.lost_us OR c.name = f.culprit)
)
SELECT kind, name, rank, round(own_us / 1e3, 2) AS ms, round(own_calls, 1) AS calls,
  peer AS reference_rank, round(peer_us / 1e3, 2) AS reference_ms, round(peer_calls, 1) AS reference_calls
FROM ranked
WHERE nth <= 3
ORDER BY scope NOT IN ('rank', 'link'), place, nth
