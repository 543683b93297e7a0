-- Slow ranks whose ops and APIs were not compared.
--
-- @into _unchecked
SELECT 7 AS place, say(CASE WHEN is_beyond THEN 'unchecked.not_opened' ELSE 'unchecked.no_details' END, ranks => array_agg(rank)) AS text
FROM (SELECT rank, place > $max_suspects AS is_beyond FROM _slow_cards WHERE detail IS NULL)
GROUP BY is_beyond
