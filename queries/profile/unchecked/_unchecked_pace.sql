-- Cards whose pace is not known.
--
-- @into _unchecked
SELECT 11 AS place, say(CASE WHEN count(*) > 0 AND max(peers) > 1 THEN 'unchecked.pace' END, ranks => array_agg(DISTINCT rank)) AS text
FROM _compared_steps
WHERE rank NOT IN (SELECT rank FROM _paces)
