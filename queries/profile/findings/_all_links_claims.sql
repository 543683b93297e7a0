-- Slowness that all links share, on the stage that loses most by it.
--
-- @into _claims
WITH stages AS (
  SELECT reason, g.stage, sum(excess_us) / count(DISTINCT s.rank) AS excess_us, array_sort(array_agg(DISTINCT step)) AS steps,
    first_value(transport ORDER BY excess_us DESC, transport) AS transport, sum(link_bytes) / sum(link_us) / 1e3 AS gb_s,
    max(usual_rate) / 1e3 AS usual_gb_s, sum(link_bytes) / sum(packets) / 1e3 AS packet_kb
  FROM _pattern_calls s JOIN _stages g ON g.rank = s.rank
  GROUP BY reason, g.stage
),
ranked AS (
  SELECT *, row_number() OVER (ORDER BY round(excess_us) DESC, stage, reason) AS place, sum(excess_us) OVER (PARTITION BY stage) AS all_us
  FROM stages
)
SELECT 'cluster' AS scope, 'slow_link' AS cause, reason, transport AS culprit, r.steps, all_us / t.steps AS excess_us, 'all links' AS fix,
  1 AS doubts, reason AS topic, say('found.all_links', why => say('reason.' || reason)) AS headline,
  say(CASE reason WHEN 'unaligned' THEN 'evidence.all_unaligned' ELSE 'evidence.all_small' END, transport, gb_s, usual_gb_s, packet_kb) AS evidence
FROM _step_time t CROSS JOIN ranked r
WHERE place = 1
