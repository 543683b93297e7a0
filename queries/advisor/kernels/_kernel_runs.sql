-- The sampled ranks' kernels, each with its neighbours on its stream.
--
-- @columns rank BIGINT, stream BIGINT, start_ns BIGINT, op_type TEXT, input_shapes TEXT, us DOUBLE, duration_us DOUBLE, is_vector BOOLEAN,
--   place UInt64, mhz DOUBLE, block_dim BIGINT
SELECT k.rank, stream, start_ns, op_type, input_shapes, duration_us / steps AS us, duration_us,
  coalesce(core_type IN ('AI_VECTOR_CORE', 'MIX_AIV'), op_type !~* $matmul_ops AND op_type !~* $attention_ops AND op_type !~* $conv_ops) AS is_vector,
  row_number() OVER (PARTITION BY k.rank, stream ORDER BY start_ns) AS place, aic_total_cycles / nullif(aicore_time_us * block_dim, 0) AS mhz, block_dim
FROM (SELECT * FROM kernels WHERE rank IN (SELECT rank FROM _samples)) k JOIN _samples s ON s.rank = k.rank
WHERE op_type !~ $carrier_ops AND duration_us > 0
