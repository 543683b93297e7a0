-- Slow links, one row for each reason, and what slows all links alike.
--
-- @columns scope TEXT, ranks BIGINT[], cause TEXT, reason TEXT, culprit TEXT, steps BIGINT[], lost_us DOUBLE, confidence TEXT,
--   evidence TEXT, topic TEXT, worst BIGINT
WITH links AS (
  SELECT *, row_number() OVER (PARTITION BY fix ORDER BY round(excess_us) DESC, rank, end_key, transport) AS place FROM _slow_links
),
grouped AS (
  SELECT fix, array_sort(array_distinct(flatten(array_agg(blamed)))) AS ranks,
    array_sort(array_distinct(flatten(array_agg(steps)))) AS steps, count(DISTINCT link) AS links, bool_and(peer IS NOT NULL) AS is_named
  FROM links
  GROUP BY fix
)
SELECT 'link' AS scope, g.ranks, 'slow_link' AS cause, l.reason, concat(l.transport, ' ', l.link) AS culprit, g.steps, p.lost_us,
  CASE WHEN is_named AND p.is_replayed AND NOT is_mostly_hidden THEN 'high' ELSE 'medium' END AS confidence,
  concat_ws(' ',
    fill(localized($lang, 'The {1} link {2} runs at {3} GB/s where {4} GB/s is expected of links like it.',
      '{1} 链路 {2} 的带宽为 {3} GB/s，同类链路应为 {4} GB/s。'),
      l.transport, l.link, round(l.slow_bytes / l.slow_us / 1e3, 2), round(l.bytes / l.peer_us / 1e3, 1)),
    CASE WHEN cardinality(g.ranks) = 1 AND l.shared_by > 1 THEN fill(localized($lang,
      'Rank {1} is at one end of all {2} slow links.', '全部 {2} 条慢链路的一端都是卡 {1}。'), g.ranks[1], l.shared_by)
      WHEN g.links > 1 THEN fill(localized($lang, '{1} links are slow.', '共有 {1} 条链路变慢。'), g.links) END,
    CASE l.reason
      WHEN 'small_packets' THEN localized($lang, 'Its packets are much smaller than theirs.', '其通信包明显更小。')
      WHEN 'unaligned' THEN localized($lang, 'Its packets are no multiple of 512 bytes.', '其通信包未按 512 字节对齐。') END,
    CASE WHEN is_mostly_hidden THEN localized($lang,
      'Its calls run partly beside compute; the cost is all the time in calls that compute does not cover, an upper bound.',
      '其通信部分与计算重叠；损失按未被计算掩盖的全部通信时间估算，是上限。') END,
    CASE WHEN l.retries > 0 THEN localized($lang, 'Calls on it were retransmitted.', '该链路上发生了重传。')
      -- The vendor's sign of a retransmission: an RDMA transfer that outlasts the 4 s timeout.
      WHEN l.transport = 'RDMA' AND l.excess_us / cardinality(l.steps) >= 4e6 THEN localized($lang,
      'It lost over 4 s in a step, which points to a retransmission.', '单步损失超过 4 s，疑似发生重传。') END
  ) AS evidence,
  l.reason AS topic, l.rank AS worst
FROM _step_time CROSS JOIN grouped g JOIN links l ON l.fix = g.fix AND l.place = 1 JOIN _prices p ON p.fix = g.fix
WHERE p.lost_us >= min_cost_us
UNION ALL
SELECT 'cluster', CAST([] AS BIGINT[]), 'slow_link', reason, transport, l.steps, coalesce(p.lost_us, l.lost_us), 'medium',
  fill(CASE reason
    WHEN 'unaligned' THEN localized($lang,
      '{1} links run at {2} GB/s against a usual {3} GB/s, on packets that are no multiple of 512 bytes.',
      '{1} 链路带宽为 {2} GB/s，通常为 {3} GB/s；通信包未按 512 字节对齐。')
    ELSE localized($lang,
      '{1} links run at {2} GB/s against a usual {3} GB/s, on packets of {4} KB.',
      '{1} 链路带宽为 {2} GB/s，通常为 {3} GB/s；通信包仅 {4} KB。') END,
    transport, round(rate / 1e3, 2), round(usual_rate / 1e3, 1), round(packet_bytes / 1e3, 1)),
  reason AS topic, NULL
FROM _step_time CROSS JOIN _link_patterns l LEFT JOIN _shared_prices p ON p.cause = 'slow_link'
WHERE coalesce(p.lost_us, l.lost_us) >= min_cost_us
