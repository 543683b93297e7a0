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
SELECT DISTINCT say(CASE kind WHEN 'op' THEN 'diff.op_not_by_step' ELSE 'diff.api_not_by_step' END)
FROM (SELECT * FROM _statistics UNION ALL SELECT * FROM baseline._statistics)
WHERE $is_narrowed AND NOT is_exact
ORDER BY note
