-- Each link's traffic in a step, beside the time that its peers take for as many bytes.
-- A link's peers have its transport and about its message size, and like it stay within a host or do not. `end_key` tells apart the peers that cannot be named.
--
-- @param slow_link_ratio DOUBLE = 0.7 A link is slow at this share of its peers' rate, or below.
-- @param min_message_kb DOUBLE = 64 Smaller messages measure latency, and are not used to judge a link.
-- @param floor_gb_s DOUBLE = 2 Peers slower than this on large messages are no reference; the usual rate is used.
-- @columns rank BIGINT, step BIGINT, group_id TEXT, kind TEXT, peer BIGINT, peer_group_rank BIGINT, bytes BIGINT,
--   transit_us DOUBLE, message_bytes BIGINT, packet_bytes BIGINT, unaligned_share DOUBLE, retries BIGINT, peer_packet_bytes DOUBLE,
--   peer_unaligned_share DOUBLE, transport TEXT, peer_us DOUBLE, is_slow BOOLEAN, end_key TEXT
WITH sized AS (
  SELECT l.rank, coalesce(l.step, -1) AS step, l.group_id, l.kind, l.peer, l.peer_group_rank, l.transport, l.bytes, l.transit_us,
    l.bytes / greatest(coalesce(c.moving_calls, 1), 1) AS message_bytes,
    c.link_bytes / nullif(c.packets, 0) AS packet_bytes,
    CAST(c.unaligned_bytes AS DOUBLE) / nullif(c.link_bytes, 0) AS unaligned_share, c.retries,
    coalesce(l.transport = 'HCCS' AND own.host <> other.host, false) AS crosses_hosts
  FROM summaries.comm_links l
  LEFT JOIN _call_totals c ON c.rank = l.rank AND c.step = coalesce(l.step, -1) AND c.group_id = l.group_id AND c.kind = l.kind
  LEFT JOIN _ranks own ON own.rank = l.rank
  LEFT JOIN _ranks other ON other.rank = l.peer
  WHERE l.bytes > 0 AND l.transit_us > 0
),
compared AS (
  SELECT *,
    faster_half_median(transit_us / bytes) OVER peers AS peer_us_per_byte,
    -faster_half_median(-packet_bytes) OVER peers AS peer_packet_bytes,
    faster_half_median(unaligned_share) OVER peers AS peer_unaligned_share
  FROM sized
  WHERE message_bytes >= $min_message_kb * 1e3
  -- From 4 MB on, a link runs at its full rate whatever the size.
  WINDOW peers AS (PARTITION BY transport, crosses_hosts, least(floor(log2(message_bytes)), 22))
),
referred AS (
  SELECT c.* EXCLUDE (peer_us_per_byte, transport, crosses_hosts), c.transport,
    CASE WHEN 1e-3 / peer_us_per_byte < $floor_gb_s AND coalesce(packet_bytes, message_bytes) >= 4e6 AND 2 * coalesce(unaligned_share, 0) < 1
      AND usual_rate IS NOT NULL THEN bytes / usual_rate ELSE bytes * peer_us_per_byte END AS peer_us
  FROM compared c LEFT JOIN _usual_rates u ON u.transport = c.transport
)
SELECT *, peer_us <= $slow_link_ratio * transit_us AS is_slow,
  coalesce(CAST(peer AS TEXT), concat(group_id, ':', peer_group_rank)) AS end_key
FROM referred
