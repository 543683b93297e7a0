-- Names what only one of the two runs has.
WITH both_runs AS (
  SELECT DISTINCT kind, rank, 'this run' AS run FROM _run_totals UNION ALL SELECT DISTINCT kind, rank, 'the baseline' FROM baseline._run_totals
),
single AS (
  SELECT kind, rank, max(run) AS run FROM both_runs GROUP BY kind, rank HAVING count(*) = 1
)
SELECT fill('only {1} has {2} figures for rank{3s} {3}, so they are left out', run, kind, rank_list(array_agg(rank))) AS note
FROM single
GROUP BY run, kind
ORDER BY note
