-- Links without data.
--
-- @into _unchecked
SELECT 5 AS place, say(CASE WHEN bool_or(has_links) THEN 'unchecked.some_links' ELSE 'unchecked.links' END, ranks => array_agg(DISTINCT rank)) AS text
FROM _capture CROSS JOIN _summaries
WHERE rank NOT IN (SELECT rank FROM _call_totals WHERE link_bytes IS NOT NULL)
HAVING count(*) > 0
