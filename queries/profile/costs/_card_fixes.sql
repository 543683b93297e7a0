-- The cards to make as fast as their peers: the slow ones, or those in `fix`.
--
-- @param fix RANKS = NULL The ranks to fix.
-- @columns rank BIGINT, stage BIGINT, fix TEXT
SELECT rank, stage, fix FROM _slow_cards WHERE $fix IS NULL
UNION ALL
SELECT rank, stage, 'chosen' FROM _stages WHERE array_has($fix, rank)
