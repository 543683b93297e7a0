-- Slow links run as their peers do, and small or unaligned packets at the usual rate.
-- Waits for ranks that were not captured go first: they would hold the others in place, whoever began them.
--
-- @into _changes
SELECT fix, 0 AS level, 'transfer less' AS change, rank, step, excess_us AS amount, group_id, kind FROM _slow_transfers(fix => NULL)
UNION ALL
SELECT 'all links', 1, 'transfer less', rank, step, sum(excess_us), group_id, kind FROM _pattern_calls GROUP BY rank, step, group_id, kind
UNION ALL
SELECT DISTINCT 'outside', -1, 'no outside wait', rank, NULL AS step, NULL AS amount, NULL AS group_id, NULL AS kind FROM _incomplete_groups
