-- Names the ranks in `fix` that nothing can be said about, and what the answer leaves out.
--
-- @param fix RANKS = NULL The ranks to fix.
-- @columns note TEXT
WITH asked AS (
  SELECT a.rank, max(peers) AS peers FROM (SELECT unnest($fix) AS rank) a LEFT JOIN _compared_steps c ON c.rank = a.rank GROUP BY a.rank
)
SELECT say(CASE WHEN peers IS NULL THEN 'what_if.not_captured' ELSE 'what_if.no_peer' END, ranks => array_agg(rank)) AS note
FROM asked
WHERE coalesce(peers, 1) = 1
GROUP BY peers
UNION ALL
SELECT say('what_if.set_aside', steps => array_agg(step)) FROM _shared_stalls WHERE is_set_aside HAVING count(*) > 0
UNION ALL
SELECT say('what_if.stages', excess_us => max(excess_us)) FROM _step_time CROSS JOIN _stage_loads WHERE excess_us >= min_cost_us HAVING count(*) > 0
ORDER BY note
