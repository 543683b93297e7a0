-- One row on what both runs recorded. Ranks are paired by their numbers only where the jobs are of one size and share some.
-- With ranks missing, only link times tell a transfer from a wait, so it `blurs_waits` if one run lacks them.
--
-- @columns has_shapes BOOLEAN, is_port BOOLEAN, pairs_ranks BOOLEAN, blurs_waits BOOLEAN, have_data BOOLEAN, is_mixed BOOLEAN
SELECT n.has_shapes AND o.has_shapes AS has_shapes, n.is_pytorch <> o.is_pytorch AS is_port,
  coalesce(n.job_ranks = o.job_ranks, n.ranks = o.ranks) AND shared > 0 AS pairs_ranks, n.has_links <> o.has_links AND (n.is_partial OR o.is_partial) AS blurs_waits,
  n.ranks > 0 AND o.ranks > 0 AS have_data, n.are_two OR o.are_two AS is_mixed
FROM _run_facts n CROSS JOIN baseline._run_facts o
CROSS JOIN (SELECT count(*) AS shared FROM _rank_budgets JOIN baseline._rank_budgets b USING (rank))
