-- Ranks whose clocks cannot be related, since no call joins them.
--
-- @columns note TEXT
SELECT say('source.unaligned', ranks => array_agg(r.rank)) AS note
FROM _ranks r LEFT JOIN _model m ON m.rank = r.rank CROSS JOIN (SELECT min(rank) AS first_rank FROM _ranks)
WHERE coalesce(component, r.rank) <> first_rank
HAVING count(*) > 0
