-- A server's iterations by phase; no rows for training.
--
-- @column phase       TEXT   `prefill`, `decode`, `mixed`, or `idle` for dummy batches.
-- @column iterations  BIGINT How many the busiest rank ran.
-- @column p50_ms      DOUBLE The median iteration.
-- @column p99_ms      DOUBLE The 99th percentile.
-- @column compute_ms  DOUBLE The mean time of its kernels.
-- @column transfer_ms DOUBLE That of the transfers which they do not cover.
-- @column wait_ms     DOUBLE That of waiting for other ranks.
-- @column host_ms     DOUBLE That of waiting for the host.
SELECT phase, max(iterations) AS iterations, round(median(duration_us) / 1e3, 3) AS p50_ms,
  round(percentile_cont(99e-2) WITHIN GROUP (ORDER BY duration_us) / 1e3, 3) AS p99_ms, round(avg(compute_us) / 1e3, 3) AS compute_ms,
  round(avg(transfer_us) / 1e3, 3) AS transfer_ms, round(avg(peer_wait_us + pipeline_wait_us) / 1e3, 3) AS wait_ms, round(avg(host_us) / 1e3, 3) AS host_ms
FROM (SELECT *, count(*) OVER (PARTITION BY rank, phase) AS iterations FROM _budgets WHERE phase <> 'train')
GROUP BY phase
ORDER BY sum(duration_us) DESC
