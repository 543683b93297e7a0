-- Each rank's time in fused kernels.
--
-- @columns rank BIGINT, step BIGINT, fused_us DOUBLE
SELECT rank, coalesce(step, -1) AS step, sum(duration_us) AS fused_us
FROM kernels
WHERE rank IN (SELECT rank FROM _fused_ranks) AND op_type IN (SELECT op_type FROM _fused_ops)
GROUP BY rank, step
