-- Several slow ranks whose hosts are unknown, so that a slow host cannot be told from slow cards.
--
-- @into _unchecked
SELECT 4 AS place, say(CASE WHEN count(DISTINCT s.rank) > 1 THEN 'unchecked.hosts' END, ranks => array_agg(DISTINCT s.rank)) AS text
FROM _slow_cards s JOIN _ranks r ON r.rank = s.rank
WHERE r.host IS NULL
