-- Their op time: from the kernels, else from the totals, which have no step or shapes.
SELECT k.rank, k.step, op_type, input_shapes, calls, total_us
FROM _drilled_kernels k JOIN _steps s ON s.rank = k.rank AND s.step = k.step
UNION ALL
SELECT rank, NULL, op_type, NULL, count, total_us
FROM op_statistic
WHERE rank IN (SELECT rank FROM _drilled_ranks WHERE cause = 'compute' EXCEPT SELECT rank FROM _drilled_kernels)
