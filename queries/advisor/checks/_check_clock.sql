-- A clock that falls below its own highest while kernels run. Their cycle counts show it, or else its samples.
--
-- @into _opportunities
WITH counted AS (
  SELECT rank, sum(mhz * us) / sum(us) AS mhz, min(mhz) AS lowest_mhz, max(mhz) AS highest_mhz FROM _kernel_runs
  WHERE mhz > 0 AND NOT is_vector AND block_dim <= 32 AND duration_us >= $large_kernel_us GROUP BY rank
),
sampled AS (
  SELECT rank, avg(mhz) AS mhz, min(mhz) AS lowest_mhz, max(mhz) AS highest_mhz FROM summaries.core_frequency
  WHERE rank IN (SELECT rank FROM _samples) AND mhz > 0 GROUP BY rank
),
clocks AS (
  SELECT * FROM (SELECT * FROM counted UNION ALL SELECT * FROM sampled) QUALIFY row_number() OVER (PARTITION BY rank ORDER BY mhz / highest_mhz) = 1
)
SELECT 'lowered_clock' AS kind, c.rank, compute_us * (1 - mhz / highest_mhz) AS us, 'scale' AS change, mhz / highest_mhz AS amount, 1 AS doubts,
  say('opportunity.lowered_clock', rank => c.rank, mhz, lowest_mhz, highest_mhz) AS evidence, say('remedy.lowered_clock') AS remedy
FROM clocks c JOIN _samples s ON s.rank = c.rank
WHERE mhz < $throttled * highest_mhz
