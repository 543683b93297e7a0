-- The transfers to make as fast as their peers': all slow ones, or those that a rank in `fix` takes part in.
--
-- @param fix RANKS = NULL The ranks to fix.
-- @columns rank BIGINT, step BIGINT, group_id TEXT, kind TEXT, excess_us DOUBLE, fix TEXT
WITH chosen AS (
  SELECT DISTINCT rank FROM _slow_links WHERE array_has_any(blamed, $fix)
)
SELECT t.rank, t.step, group_id, kind, excess_us, CASE WHEN $fix IS NULL THEN fix ELSE 'chosen' END AS fix
FROM _slow_transfers t
LEFT ANTI JOIN _shared_stalls s ON s.step = t.step AND s.is_set_aside
LEFT JOIN chosen ON chosen.rank = t.rank
WHERE $fix IS NULL OR chosen.rank IS NOT NULL
