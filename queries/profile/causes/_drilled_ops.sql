-- Their op time: from the kernels, else from the totals, which have no step or shapes.
-- Kernels that wait for peers are left out: fused ones, and those that carry a call out.
--
-- @columns rank BIGINT, step BIGINT, op_type TEXT, input_shapes TEXT, calls BIGINT, total_us DOUBLE
WITH ops AS (
  SELECT k.rank, k.step, op_type, input_shapes, calls, total_us
  FROM _drilled_kernels k JOIN _steps s ON s.rank = k.rank AND s.step = k.step
  UNION ALL
  SELECT rank, NULL AS step, op_type, NULL AS input_shapes, count, total_us
  FROM op_statistic
  WHERE rank IN (SELECT rank FROM _drilled_ranks WHERE cause = 'compute' EXCEPT SELECT rank FROM _drilled_kernels)
)
SELECT o.* FROM ops o LEFT ANTI JOIN _fused_ops f ON f.op_type = o.op_type WHERE o.op_type !~ '(Aicpu|Aiv)Kernel$'
