-- One run's steps, or for a server its iterations, on each rank. `size` groups those of like token counts, four to an octave.
--
-- @columns rank BIGINT, figure TEXT, size BIGINT, number BIGINT, start_ns BIGINT, duration_us DOUBLE, compute_us DOUBLE,
--   transfer_us DOUBLE, peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE
WITH placed AS (
  SELECT b.*, CASE phase WHEN 'train' THEN 'step' ELSE phase END AS figure, CASE WHEN phase = 'train' THEN coalesce(step, iteration) ELSE iteration END AS number,
    CASE WHEN phase <> 'train' AND tokens > 0 THEN CAST(round(4 * log2(tokens)) AS BIGINT) ELSE -1 END AS size
  FROM _budgets b
  WHERE phase <> 'idle'
)
SELECT rank, figure, size, number, min(start_ns) AS start_ns, sum(duration_us) AS duration_us, sum(compute_us) AS compute_us, sum(transfer_us) AS transfer_us,
  sum(peer_wait_us) AS peer_wait_us, sum(pipeline_wait_us) AS pipeline_wait_us, sum(host_us) AS host_us
FROM placed
GROUP BY rank, figure, size, number, CASE WHEN figure <> 'step' THEN step END
