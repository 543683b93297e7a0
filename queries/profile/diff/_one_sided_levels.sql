-- The levels of host API that only one of the two runs recorded.
--
-- @columns level TEXT
SELECT level
FROM (SELECT DISTINCT level FROM _run_totals WHERE kind = 'api' UNION ALL SELECT DISTINCT level FROM baseline._run_totals WHERE kind = 'api')
GROUP BY level
HAVING count(*) = 1
