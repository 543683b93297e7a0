-- Names what only one of the two runs has, or what is not on record by step.
WITH both_runs AS (
  SELECT DISTINCT kind, rank, 'this run' AS run FROM _run_totals UNION ALL SELECT DISTINCT kind, rank, 'the baseline' FROM baseline._run_totals
),
single AS (
  SELECT kind, rank, max(run) AS run FROM both_runs GROUP BY kind, rank HAVING count(*) = 1
)
SELECT fill('only {1} has {2} figures for rank{3s} {3}, so they are left out', run, kind, rank_list(array_agg(rank))) AS note
FROM single
GROUP BY run, kind
UNION ALL
SELECT DISTINCT fill('{1} figures are left out: only some steps were read, and totals by step need {2}',
  kind, CASE kind WHEN 'op' THEN 'a kernel list or a database' ELSE 'a database' END)
FROM (SELECT * FROM _statistics_basis UNION ALL SELECT * FROM baseline._statistics_basis)
WHERE is_narrowed AND NOT is_by_step
ORDER BY note
