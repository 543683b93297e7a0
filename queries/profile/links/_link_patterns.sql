-- Slowness that all links share, from small or unaligned packets: their transfer time above what those bytes would take
-- at the usual rate, on the stage that loses most.
--
-- @param small_packet_mb DOUBLE = 2 Packets below this size count as small.
WITH slow AS (
  SELECT c.rank, c.step, c.group_id, c.kind, c.transport, c.link_bytes, c.link_us, c.packets, c.unaligned_bytes, usual_rate,
    least(c.duration_us - c.wait_us, c.link_us) * (1 - c.link_bytes / c.link_us / usual_rate) AS excess_us,
    CASE
      WHEN c.link_bytes < 0.5 * usual_rate * c.link_us AND c.link_bytes / c.packets < $small_packet_mb * 1e5 THEN 'small_packets'
      WHEN c.unaligned_bytes >= 0.5 * c.link_bytes THEN 'unaligned'
      WHEN c.link_bytes < 0.6 * usual_rate * c.link_us AND c.link_bytes / c.packets < $small_packet_mb * 1e6 THEN 'small_packets'
    END AS reason
  FROM _usual_rates u JOIN _calls c ON c.transport = u.transport
  WHERE c.link_us > 0 AND c.packets > 0 AND c.link_bytes < 0.75 * usual_rate * c.link_us
),
shared AS (
  SELECT s.* FROM slow s
  LEFT ANTI JOIN _slow_transfers t ON t.step = s.step AND t.group_id = s.group_id AND t.kind = s.kind
  WHERE s.reason IS NOT NULL
),
stages AS (
  SELECT reason, g.stage, sum(excess_us) / count(DISTINCT s.rank) AS excess_us, count(DISTINCT s.rank) AS ranks,
    array_sort(array_agg(DISTINCT step)) AS steps, first_value(transport ORDER BY excess_us DESC, transport) AS transport,
    sum(link_bytes) / sum(link_us) AS rate, max(usual_rate) AS usual_rate, sum(link_bytes) / sum(packets) AS packet_bytes
  FROM shared s JOIN _stages g ON g.rank = s.rank
  GROUP BY reason, g.stage
),
ranked AS (
  SELECT *, row_number() OVER (ORDER BY round(excess_us) DESC, stage, reason) AS place, sum(excess_us) OVER (PARTITION BY stage) AS all_us
  FROM stages
)
SELECT reason, r.steps, transport, rate, usual_rate, packet_bytes, all_us / t.steps AS lost_us
FROM _step_time t CROSS JOIN ranked r
WHERE place = 1 AND all_us / t.steps >= min_cost_us
