-- Each rank with the rank that is looked into for it: itself, or the most usual one of its stage that has kernels on record.
--
-- @columns rank BIGINT, sample BIGINT
WITH ordered AS (
  SELECT b.rank, b.stage, is_coarse AND NOT bool_and(is_coarse) OVER (PARTITION BY b.stage) AS has_better_peer,
    row_number() OVER (PARTITION BY b.stage ORDER BY is_coarse, place NULLS LAST, b.rank) AS nth, b.stage = max(b.stage) OVER () AS is_last
  FROM _rank_budgets b LEFT JOIN _healthy_ranks h ON h.rank = b.rank
),
chosen AS (
  SELECT *, NOT has_better_peer AND row_number() OVER (ORDER BY nth, is_last DESC, stage) <= greatest($max_ranks, 1) AS is_chosen FROM ordered
),
-- The last stage comes first, since it has the loss. A stage that is left out is like the one before it.
firsts AS (
  SELECT *, last_value(CASE WHEN is_chosen AND nth = 1 THEN rank END) IGNORE NULLS OVER (ORDER BY stage, nth) AS usual FROM chosen
)
SELECT rank, CASE WHEN is_chosen THEN rank ELSE coalesce(usual, min(rank) FILTER (WHERE is_chosen) OVER ()) END AS sample FROM firsts
