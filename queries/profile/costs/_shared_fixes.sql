-- Each rank, for each problem of the whole cluster that a replay can price.
--
-- @columns fix TEXT, rank BIGINT
SELECT fix, rank
FROM _capture
CROSS JOIN (SELECT cause AS fix FROM _moving UNION ALL SELECT 'slow_link' FROM _link_patterns)
CROSS JOIN _ranks
WHERE can_replay AND is_whole
