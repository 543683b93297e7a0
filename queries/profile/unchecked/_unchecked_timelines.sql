-- Lines that a timeline would name.
--
-- @into _unchecked
SELECT 7 AS place, say(CASE WHEN count(*) > 0 THEN 'unchecked.timelines' END, ranks => array_agg(DISTINCT rank)) AS text
FROM _unread_timelines
WHERE about = 'lines'
