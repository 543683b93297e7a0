-- Each rank's kernels by op type and shapes, against its card's peaks and against the same op at other shapes of equal arithmetic.
--
-- A cube core does 8,192 FLOP a cycle on 16-bit numbers. A kernel's cycle count gives the clock.
-- No card has more than 25 cube or 50 vector cores, so a kernel with more blocks runs them in turns.
-- The memory's rate is the best that a kernel too large for the cache reached.
--
-- @param peak_tflops DOUBLE = NULL The card's peak on 16-bit matmuls; by default from its cores and its clock.
-- @param peak_gb_s   DOUBLE = NULL Its memory's rate; by default the best that a large kernel reached.
-- @inline
-- @columns rank BIGINT, op_type TEXT, input_shapes TEXT, dtype TEXT, core_type TEXT, calls BIGINT, total_us DOUBLE, flops DOUBLE,
--   bytes DOUBLE, blocks BIGINT, cycles_per_us DOUBLE, is_cube BOOLEAN, cores BIGINT, mhz DOUBLE, best_gb_s DOUBLE, is_ascend BOOLEAN,
--   tflops DOUBLE, gb_s DOUBLE, peak_tflops DOUBLE, peak_gb_s DOUBLE, type_factor DOUBLE, share_of_peak DOUBLE, reach DOUBLE, size DOUBLE,
--   best_tflops DOUBLE, sibling_tflops DOUBLE[], recoverable_us DOUBLE
WITH kinds AS (
  SELECT rank, op_type, input_shapes, split_part(input_types, ';', 1) AS dtype, core_type, count(*) AS calls, sum(duration_us) AS total_us,
    avg(flops) AS flops, avg(bytes) AS bytes, nullif(max(block_dim), 0) AS blocks, nullif(sum(aic_total_cycles), 0) / nullif(sum(aicore_time_us), 0) AS cycles_per_us,
    coalesce(core_type IN ('AI_CORE', 'MIX_AIC'), op_type ~* $matmul_ops OR op_type ~* $attention_ops OR op_type ~* $conv_ops) AS is_cube
  FROM kernels
  WHERE duration_us > 0 AND coalesce(op_type, name, '') !~ $carrier_ops
  GROUP BY 1, 2, 3, 4, 5
),
cards AS (
  SELECT k.*, max(CASE WHEN blocks <= CASE WHEN is_cube THEN 25 ELSE 50 END THEN blocks END) OVER (PARTITION BY k.rank, is_cube) AS cores,
    coalesce(median(CASE WHEN is_cube AND blocks <= 32 THEN cycles_per_us / blocks END) OVER card, sampled_mhz) AS mhz,
    max(CASE WHEN bytes >= $beyond_cache THEN bytes * calls / total_us / 1e3 END) OVER card AS best_gb_s, count(blocks) OVER card > 0 AS is_ascend
  FROM kinds k LEFT JOIN (SELECT rank, max(mhz) AS sampled_mhz FROM summaries.core_frequency GROUP BY rank) f ON f.rank = k.rank
  WINDOW card AS (PARTITION BY k.rank)
),
peaks AS (
  SELECT *, flops * calls / total_us / 1e6 AS tflops, bytes * calls / total_us / 1e3 AS gb_s,
    coalesce($peak_tflops, max(CASE WHEN is_cube THEN cores END) OVER (PARTITION BY rank) * coalesce(mhz, $usual_mhz) * 8192 / 1e6) AS peak_tflops,
    coalesce($peak_gb_s, CASE WHEN is_ascend THEN greatest(coalesce(best_gb_s, $usual_gb_s), $usual_gb_s / 2) END) AS peak_gb_s,
    CASE WHEN dtype ~* '(^|[^0-9])8|char|byte' THEN 2 WHEN dtype ~* '^(dt_)?(float|fp32|float32)$' THEN 1 / 4e0 ELSE 1 END AS type_factor
  FROM cards
),
shares AS (
  SELECT *, CASE WHEN NOT is_cube OR tflops / peak_tflops IS NOT NULL THEN
      least(greatest(CASE WHEN is_cube THEN tflops / (peak_tflops * type_factor) END, gb_s / peak_gb_s), CASE WHEN coalesce(gb_s / peak_gb_s, CASE WHEN is_cube THEN tflops END) IS NOT NULL THEN 1 END)
    END AS share_of_peak,
    CASE WHEN op_type ~* $matmul_ops THEN $matmul_reach ELSE $other_reach END AS reach,
    CASE WHEN is_cube AND op_type ~* $matmul_ops AND op_type !~* $ragged_ops AND flops > 0 THEN round(20 * ln(flops)) END AS size
  FROM peaks
),
-- A sibling that moves far less is no measure for a kernel that its memory holds back.
siblings AS (
  SELECT *, CASE WHEN size IS NOT NULL AND coalesce(share_of_peak, 0) < reach THEN max(tflops) OVER alike END AS best_tflops,
    CASE WHEN size IS NOT NULL THEN array_agg(round(tflops, 1)) OVER alike END AS sibling_tflops
  FROM (SELECT *, CASE WHEN size IS NULL THEN concat(op_type, input_shapes) END AS unsized FROM shares)
  WINDOW alike AS (PARTITION BY rank, dtype, size, unsized)
)
SELECT * EXCLUDE (unsized), total_us * (1 - least(greatest(least(tflops / best_tflops, share_of_peak / reach), share_of_peak), 1)) * CASE WHEN coalesce(best_tflops, share_of_peak) IS NOT NULL THEN 1 END AS recoverable_us
FROM siblings
