-- The probed rank, if the op and API statistics cover more than the steps that were read, as under `--steps`.
-- Without kernels to count, only time shows that, and kernels that overlap take up some of it too.
--
-- @columns rank BIGINT, has_kernels BOOLEAN
SELECT p.rank, k.rank IS NOT NULL AS has_kernels
FROM _step_probe p
LEFT JOIN (SELECT rank, count(*) AS calls FROM kernels WHERE rank IN (SELECT rank FROM _step_probe) GROUP BY rank) k ON k.rank = p.rank
WHERE coalesce(k.calls < p.calls, p.share_read < $share_of_ops_read)
