-- The costliest kernels of the first sampled rank of each stage, under the roof that the card's peaks set.
--
-- @columns band TEXT, joined BIGINT, mark TEXT, rank BIGINT, op_type TEXT, input_shapes TEXT, ms DOUBLE, flops_per_byte DOUBLE,
--   tflops DOUBLE
WITH points AS (
  SELECT k.* FROM _sample_kernels k JOIN (SELECT min(rank) AS rank FROM _samples GROUP BY stage) USING (rank)
  WHERE flops > 0 AND bytes > 0
  ORDER BY us DESC, rank, op_type, input_shapes
  LIMIT 150
),
roof AS (
  SELECT unnest([least(min(flops / bytes), max(1e3 * peak_tflops / peak_gb_s)), max(1e3 * peak_tflops / peak_gb_s), max(greatest(flops / bytes, 1e3 * peak_tflops / peak_gb_s))]) AS density,
    max(peak_tflops) AS peak_tflops, max(peak_gb_s) AS peak_gb_s
  FROM points WHERE peak_tflops / peak_gb_s IS NOT NULL HAVING count(*) > 0
)
SELECT * EXCLUDE (place) FROM (
  SELECT CASE WHEN is_cube THEN 1 ELSE 2 END AS place, say(CASE WHEN is_cube THEN 'label.cube' ELSE 'label.vector' END) AS band, 0 AS joined,
    CASE WHEN gain_us >= $min_saving * step_us AND row_number() OVER (ORDER BY gain_us DESC NULLS LAST, op_type) = 1 THEN op_type END AS mark,
    rank, op_type, input_shapes, round(us / 1e3, 3) AS ms, flops / bytes AS flops_per_byte, tflops
  FROM points CROSS JOIN (SELECT step_us FROM _mean_step)
  UNION ALL BY NAME
  SELECT 3 AS place, say('label.roof') AS band, 1 AS joined, density AS flops_per_byte, least(peak_tflops, density * peak_gb_s / 1e3) AS tflops FROM roof
)
ORDER BY place, flops_per_byte, tflops
