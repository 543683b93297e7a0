-- All ranks, if there is something to fix and a replay is sound; else none.
--
-- @columns rank BIGINT
SELECT rank
FROM _capture CROSS JOIN (SELECT count(*) AS fixes FROM (SELECT fix FROM _card_fixes UNION ALL SELECT fix FROM _link_fixes)) CROSS JOIN _ranks
WHERE can_replay AND fixes > 0
