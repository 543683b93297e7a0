-- All ranks if the job runs fused kernels, else none.
--
-- @columns rank BIGINT
SELECT rank FROM (SELECT count(*) AS ops FROM _fused_ops) CROSS JOIN _ranks WHERE ops > 0
