-- Each step in which a non-finite value came from ranks that were not dumped, and whether that is news.
--
-- It is not if a dumped rank may have sent it to them first (`sent_origin`), or if they had it in the step before.
--
-- @columns step BIGINT, first_entry BIGINT, is_outside BOOLEAN, sent_origin BIGINT, sent_hop BIGINT, is_news BOOLEAN
WITH
starts AS (SELECT turn, cause, bool_or(cause = 'peer not dumped') OVER () AS is_needed FROM _nan_trace WHERE turn = origin),
reached AS (
  SELECT
    t.step, t.link, t.turn, t.origin, t.hop, t.leaves, t.turn = t.origin AND t.cause = 'peer not dumped' AS enters,
    bool_or(o.cause = 'peer not dumped') OVER (PARTITION BY t.step, t.rank ORDER BY t.turn) AS is_after_entry
  FROM starts o JOIN _nan_trace t ON t.origin = o.turn
  WHERE o.is_needed
),
calls AS (SELECT *, leaves AND NOT bool_or(is_after_entry) OVER (PARTITION BY step, link) AS leaves_first FROM reached),
steps AS (
  SELECT
    step, min(turn) FILTER (WHERE enters) AS first_entry, bool_or(enters OR leaves) AS is_outside,
    first_value(origin ORDER BY turn) FILTER (WHERE leaves_first) AS sent_origin, min(hop) FILTER (WHERE leaves_first) AS sent_hop
  FROM calls GROUP BY step
),
judged AS (
  SELECT s.*, s.sent_origin IS NULL AND lag(s.is_outside) OVER (ORDER BY f.step) IS NOT TRUE AS is_news
  FROM (SELECT DISTINCT step FROM _dump_calls) f LEFT JOIN steps s ON s.step = f.step
)
SELECT * FROM judged WHERE first_entry IS NOT NULL
