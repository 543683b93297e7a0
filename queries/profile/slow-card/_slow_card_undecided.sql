-- Where no two ranks could be compared, having no finding proves nothing.
--
-- @columns text TEXT
SELECT say(CASE WHEN ranks = 0 THEN 'verdict.no_steps' WHEN are_two THEN 'verdict.two_runs' ELSE 'verdict.no_peers' END, later, apart_minutes, earlier) AS text
FROM _capture LEFT JOIN _runs ON true
WHERE are_two OR NOT EXISTS (SELECT 1 FROM _compared_steps WHERE peers > 1) AND NOT EXISTS (SELECT 1 FROM _paces)
