-- A slow card becomes like its peers: in the rounds in which it is slow, or in all if those are most. Routed work is spread instead.
--
-- @into _changes
SELECT fix, 0 AS level, change, e.rank, step, amount
FROM _slow_cards c JOIN _excesses e ON e.rank = c.rank
WHERE array_has(c.parts, e.part) AND NOT (is_routed AND e.part = 'load') AND (is_slow OR 2 * rounds > judged_rounds AND e.excess_us > 0)
UNION ALL
SELECT DISTINCT fix, 0, 'even', g.rank, NULL AS step, CASE WHEN has_experts THEN $routing_left END
FROM _slow_cards c JOIN _stages g ON g.stage = c.stage LEFT JOIN _turn_taking ON true
WHERE is_routed
