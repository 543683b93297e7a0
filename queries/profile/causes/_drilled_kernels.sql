-- The kernels of the ranks that compute is looked into on, by step, type and shape.
--
-- @columns rank BIGINT, step BIGINT, op_type TEXT, input_shapes TEXT, calls BIGINT, total_us DOUBLE
SELECT rank, coalesce(step, -1) AS step, coalesce(op_type, name) AS op_type, input_shapes,
  count(*) AS calls, sum(duration_us) AS total_us
FROM kernels
WHERE rank IN (SELECT rank FROM _drilled_ranks WHERE cause = 'compute')
GROUP BY rank, step, coalesce(op_type, name), input_shapes
