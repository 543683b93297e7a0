-- Names what only one of the two runs has, or what is not on record by step.
--
-- @columns note TEXT
WITH both_runs AS (
  SELECT DISTINCT kind, rank, say('compare.this_run') AS run FROM _run_totals UNION ALL SELECT DISTINCT kind, rank, say('compare.baseline') FROM baseline._run_totals
),
single AS (
  SELECT kind, rank, max(run) AS run FROM both_runs GROUP BY kind, rank HAVING count(*) = 1
)
SELECT say('diff.one_sided', run, kind, ranks => array_agg(rank)) AS note
FROM single
GROUP BY run, kind
UNION ALL
SELECT say('diff.one_sided_levels', levels => array_sort(array_agg(level))) FROM _one_sided_levels
WHERE EXISTS (SELECT 1 FROM _run_totals WHERE kind = 'api') AND EXISTS (SELECT 1 FROM baseline._run_totals WHERE kind = 'api') HAVING count(*) > 0
UNION ALL
SELECT DISTINCT say(CASE kind WHEN 'op' THEN 'diff.op_not_by_step' ELSE 'diff.api_not_by_step' END)
FROM (SELECT * FROM _statistics UNION ALL SELECT * FROM baseline._statistics)
WHERE $is_narrowed AND NOT is_exact
ORDER BY note
