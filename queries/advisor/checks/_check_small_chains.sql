-- Three or more short vector kernels in a row. Fused, each chain would take as long as its longest.
--
-- @into _opportunities
WITH small AS (
  SELECT *, place - row_number() OVER (PARTITION BY rank, stream ORDER BY place) AS chain FROM _kernel_runs WHERE is_vector AND duration_us < $small_kernel_us
),
chains AS (
  SELECT rank, count(*) AS kernels, sum(us) AS all_us, max(us) AS fused_us, array_to_string(array_slice(array_agg(op_type ORDER BY place), 1, 6), ', ') AS ops
  FROM small
  GROUP BY rank, stream, chain
  HAVING count(*) >= 3
),
alike AS (
  SELECT rank, ops, sum(kernels) AS kernels, sum(all_us) AS all_us, sum(all_us - fused_us) AS us FROM chains GROUP BY rank, ops
)
SELECT 'small_op_chains' AS kind, a.rank, sum(us) AS us, 1 AS doubts, say('remedy.small_op_chains') AS remedy,
  say('opportunity.small_op_chains', rank => a.rank, us => sum(all_us), kernels => sum(kernels) / max(steps), limit_us => $small_kernel_us,
    ops => first_value(ops ORDER BY us DESC, ops)) AS evidence
FROM alike a JOIN _samples s ON s.rank = a.rank
GROUP BY a.rank
