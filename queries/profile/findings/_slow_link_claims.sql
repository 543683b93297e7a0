-- Slow links, one claim for each reason. A faster link saves at most the time that its ranks spend in calls with no kernel running.
--
-- @into _claims
WITH links AS (
  SELECT *, row_number() OVER (PARTITION BY fix ORDER BY round(excess_us) DESC, rank, end_key, transport) AS place FROM _slow_links
),
grouped AS (
  SELECT fix, array_sort(array_distinct(flatten(array_agg(blamed)))) AS ranks,
    array_sort(array_distinct(flatten(array_agg(steps)))) AS steps, count(DISTINCT link) AS links, bool_and(peer IS NOT NULL) AS is_named
  FROM links
  GROUP BY fix
),
held AS (
  SELECT fix, step, least(sum(excess_us), max(waiting_us)) AS excess_us
  FROM _slow_transfers(fix => NULL) t
  LEFT JOIN (SELECT rank, mark, sum(waiting_us) AS waiting_us FROM _compared_steps GROUP BY rank, mark) c ON c.rank = t.rank AND c.mark = t.step
  GROUP BY fix, step, t.rank
),
excesses AS (
  SELECT fix, sum(excess_us) AS excess_us FROM (SELECT fix, max(excess_us) AS excess_us FROM held GROUP BY fix, step) GROUP BY fix
)
SELECT 'link' AS scope, g.ranks, 'slow_link' AS cause, l.reason, concat(l.transport, ' ', l.link) AS culprit, g.steps,
  e.excess_us / t.steps AS excess_us, g.fix, CAST(NOT is_named AS BIGINT) AS doubts, l.reason AS topic, l.rank AS worst,
  say(CASE cardinality(g.ranks) WHEN 1 THEN 'found.card_links' ELSE 'found.link' END, ranks => g.ranks, why => say('reason.' || l.reason)) AS headline,
  concat_ws(' ',
    say('evidence.link', transport, link, gb_s => l.slow_bytes / l.slow_us / 1e3, peer_gb_s => l.bytes / l.peer_us / 1e3),
    say(CASE WHEN cardinality(g.ranks) = 1 AND l.shared_by > 1 THEN 'evidence.one_end' WHEN g.links > 1 THEN 'evidence.links' END,
      ranks => g.ranks, shared_by, links),
    say(CASE l.reason WHEN 'small_packets' THEN 'evidence.smaller_packets' WHEN 'unaligned' THEN 'evidence.unaligned_packets' END),
    say(CASE WHEN l.retries > 0 THEN 'evidence.retransmitted'
      -- The vendor's sign of a retransmission: an RDMA transfer that outlasts the 4 s timeout.
      WHEN l.transport = 'RDMA' AND l.excess_us / cardinality(l.steps) >= 4e6 THEN 'evidence.timed_out' END)) AS evidence
FROM _step_time t CROSS JOIN grouped g JOIN links l ON l.fix = g.fix AND l.place = 1 JOIN excesses e ON e.fix = g.fix
