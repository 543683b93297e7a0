-- Every communication call, matched with its partners and timed against them.
--
-- @columns rank BIGINT, step BIGINT, name TEXT, kind TEXT, group_id TEXT, role TEXT, is_p2p BOOLEAN, start_ns BIGINT, end_ns BIGINT,
--   duration_us DOUBLE, transport TEXT, link_bytes BIGINT, link_us DOUBLE, transit_us DOUBLE, packets BIGINT, unaligned_bytes BIGINT,
--   retry BOOLEAN, payload_bytes BIGINT, match_id BIGINT, ordinal BIGINT, wait_us DOUBLE, members BIGINT, last_rank BIGINT
WITH job AS (
  -- Level0 text knows three digits of a group's id. If other ranks know all of it, the digits are what they share.
  SELECT coalesce(bool_or(level = 0 AND source = 'text') AND bool_or(level > 0 OR source = 'db'), false) AS has_mixed_ids
  FROM _ranks
),
calls AS (
  SELECT rank, coalesce(step, -1) AS step, name, kind, peer, start_ns, end_ns, duration_us,
    CASE WHEN has_mixed_ids THEN right(group_id, 3) ELSE group_id END AS group_id,
    CASE WHEN kind IN ('send', 'receive') THEN kind WHEN kind = 'batchsendrecv' OR is_p2p THEN 'exchange' ELSE 'collective' END AS role,
    transport, link_bytes, link_us, transit_us, packets, unaligned_bytes, retry, payload_bytes
  FROM job CROSS JOIN comm_ops
  WHERE end_ns >= start_ns
),
matched AS (
  SELECT *, match_calls(rank, step, group_id, role, peer, start_ns, name, start_ns, end_ns) OVER () AS match_id FROM calls
),
timed AS (
  SELECT *, call_timing(match_id, rank, start_ns, end_ns, step) OVER () AS timing FROM matched
)
SELECT rank, step, name, kind, group_id, role, role <> 'collective' AS is_p2p, start_ns, end_ns, duration_us,
  transport, link_bytes, link_us, transit_us, packets, unaligned_bytes, retry, payload_bytes, match_id,
  timing.ordinal AS ordinal, timing.wait_us AS wait_us, timing.members AS members, timing.last_rank AS last_rank
FROM timed
