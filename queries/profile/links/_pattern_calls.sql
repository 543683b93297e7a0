-- The calls that small or unaligned packets slow down on links that are no slower than their peers,
-- each with its transfer time above what those bytes would take at the usual rate.
--
-- @param small_packet_mb DOUBLE = 2 Packets below this size count as small.
-- @columns rank BIGINT, step BIGINT, match_id BIGINT, group_id TEXT, kind TEXT, transport TEXT, link_bytes BIGINT, link_us DOUBLE,
--   packets BIGINT, unaligned_bytes BIGINT, usual_rate DOUBLE, excess_us DOUBLE, reason TEXT
WITH slow AS (
  SELECT c.rank, c.step, c.match_id, c.group_id, c.kind, c.transport, c.link_bytes, c.link_us, c.packets, c.unaligned_bytes, usual_rate,
    least(c.duration_us - c.wait_us, c.link_us) * (1 - c.link_bytes / c.link_us / usual_rate) AS excess_us,
    CASE
      WHEN 2 * c.link_bytes < usual_rate * c.link_us AND c.link_bytes / c.packets < $small_packet_mb * 1e5 THEN 'small_packets'
      WHEN 2 * c.unaligned_bytes >= c.link_bytes THEN 'unaligned'
      WHEN c.link_bytes < $far_below_usual * usual_rate * c.link_us AND c.link_bytes / c.packets < $small_packet_mb * 1e6 THEN 'small_packets'
    END AS reason
  FROM _usual_rates u JOIN _calls c ON c.transport = u.transport
  WHERE c.link_us > 0 AND c.packets > 0 AND c.link_bytes < $below_usual * usual_rate * c.link_us
)
SELECT s.* FROM slow s
LEFT ANTI JOIN _slow_transfers(fix => NULL) t ON t.step = s.step AND t.group_id = s.group_id AND t.kind = s.kind
LEFT ANTI JOIN _shared_stalls stall ON stall.mark = s.step AND stall.is_set_aside
-- A server's decoding has nothing larger to send.
WHERE s.reason IS NOT NULL AND NOT EXISTS (SELECT 1 FROM _iterations WHERE phase = 'decode')
