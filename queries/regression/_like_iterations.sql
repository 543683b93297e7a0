-- The iterations of both runs that can be compared: of one figure and size, and on the ranks that both captured.
-- A run's weights add up to 1 for each figure, and give each size the share that it has in the baseline.
--
-- @columns rank BIGINT, figure TEXT, size BIGINT, number BIGINT, start_ns BIGINT, duration_us DOUBLE, compute_us DOUBLE,
--   transfer_us DOUBLE, peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE, is_new BOOLEAN, has_sizes BOOLEAN, new_rows BIGINT,
--   old_rows BIGINT, weight DOUBLE
WITH runs AS (
  SELECT *, true AS is_new FROM _run_iterations UNION ALL SELECT *, false FROM baseline._run_iterations
),
shared AS (
  SELECT r.* REPLACE (CASE WHEN blurs_waits THEN 0 ELSE transfer_us END AS transfer_us, peer_wait_us + CASE WHEN blurs_waits THEN transfer_us ELSE 0 END AS peer_wait_us),
    bool_and(size >= 0) OVER (PARTITION BY figure) AS has_sizes
  FROM runs r CROSS JOIN _both_facts
  QUALIFY NOT pairs_ranks OR bool_or(is_new) OVER (PARTITION BY rank) AND NOT bool_and(is_new) OVER (PARTITION BY rank)
),
sized AS (
  SELECT *, count(*) FILTER (WHERE is_new) OVER sizes AS new_rows, count(*) FILTER (WHERE NOT is_new) OVER sizes AS old_rows
  FROM (SELECT * REPLACE (CASE WHEN has_sizes THEN size ELSE -1 END AS size) FROM shared)
  WINDOW sizes AS (PARTITION BY figure, size)
)
SELECT *, CAST(old_rows AS DOUBLE) / CASE WHEN is_new THEN new_rows ELSE old_rows END / count(*) FILTER (WHERE NOT is_new) OVER (PARTITION BY figure) AS weight
FROM sized
WHERE new_rows > 0 AND old_rows > 0
