-- Peak memory in both runs, on the rank where it grew most; of the fullest ranks, where ranks cannot be paired. No row if neither recorded it.
--
-- @columns rank BIGINT, old_bytes BIGINT, new_bytes BIGINT, change DOUBLE
WITH sides AS (
  SELECT *, true AS is_new FROM _run_memory UNION ALL SELECT *, false FROM baseline._run_memory
),
peaks AS (
  SELECT is_new, rank, CASE WHEN pairs_ranks THEN rank END AS pair, CASE WHEN count(allocated) OVER () > 0 THEN allocated ELSE reserved END AS bytes
  FROM sides CROSS JOIN _both_facts
),
pairs AS (
  SELECT first_value(rank ORDER BY is_new DESC, bytes DESC) AS rank, max(bytes) FILTER (WHERE NOT is_new) AS old_bytes, max(bytes) FILTER (WHERE is_new) AS new_bytes
  FROM peaks WHERE bytes IS NOT NULL GROUP BY pair
)
SELECT *, CAST(new_bytes AS DOUBLE) / old_bytes - 1 AS change FROM pairs ORDER BY round(change, 3) DESC NULLS LAST, new_bytes DESC NULLS LAST, rank LIMIT 1
