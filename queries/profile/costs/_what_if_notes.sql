-- Names the ranks in `fix` that nothing can be said about, and the steps that do not count.
--
-- @param fix RANKS = NULL The ranks to fix.
-- @columns note TEXT
WITH asked AS (
  SELECT unnest($fix) AS rank
),
compared AS (
  SELECT rank, max(peers) AS peers FROM _compared_steps GROUP BY rank
)
SELECT fill(CASE WHEN c.rank IS NULL THEN 'rank{1s} {1}: not captured, so the gain is unknown and not counted'
  ELSE 'rank{1s} {1}: no captured peer in the stage, so the gain is unknown and not counted' END, rank_list(array_agg(a.rank))) AS note
FROM asked a LEFT JOIN compared c ON c.rank = a.rank
WHERE coalesce(c.peers, 1) = 1
GROUP BY c.rank IS NULL
UNION ALL
SELECT fill('step{1s} {1}: all ranks stall, so the figures are those of the other steps', rank_list(array_agg(step)))
FROM _shared_stalls
WHERE is_set_aside
HAVING count(*) > 0
ORDER BY note
