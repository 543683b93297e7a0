-- The efficiency of the sampled ranks' kernels, with their time per step. Those that wait for other ranks are left out.
-- `is_on_logits` marks the vector kernels on the largest tensor that a softmax by hand, or a log-softmax, runs on.
--
-- @columns rank BIGINT, op_type TEXT, input_shapes TEXT, dtype TEXT, core_type TEXT, calls BIGINT, total_us DOUBLE, flops DOUBLE,
--   bytes DOUBLE, blocks BIGINT, cycles_per_us DOUBLE, is_cube BOOLEAN, cores BIGINT, mhz DOUBLE, best_gb_s DOUBLE, is_ascend BOOLEAN,
--   tflops DOUBLE, gb_s DOUBLE, peak_tflops DOUBLE, peak_gb_s DOUBLE, type_factor DOUBLE, share_of_peak DOUBLE, reach DOUBLE, size DOUBLE,
--   best_tflops DOUBLE, sibling_tflops DOUBLE[], recoverable_us DOUBLE, us DOUBLE, step_calls DOUBLE, gain_us DOUBLE, is_on_logits BOOLEAN
WITH steps AS (
  SELECT s.rank, greatest(steps, steps * all_us / nullif(whole_us, 0)) AS steps
  FROM _samples s
  LEFT JOIN (SELECT rank, sum(compute_us) AS all_us, sum(compute_us) FILTER (WHERE NOT is_partial) AS whole_us FROM _iterations GROUP BY rank) i ON i.rank = s.rank
),
kinds AS (
  SELECT e.*, total_us / steps AS us, calls / steps AS step_calls, recoverable_us / steps AS gain_us,
    array_remove_all(string_to_array(split_part(input_shapes, ';', 1), ','), '1') AS dims
  FROM (SELECT * FROM _efficiency WHERE rank IN (SELECT rank FROM _samples)) e JOIN steps s ON s.rank = e.rank
  LEFT ANTI JOIN (SELECT DISTINCT unnest(fused_ops) AS op FROM _model) f ON f.op = e.op_type
),
logits AS (
  SELECT *, first_value(CASE WHEN is_softmax THEN dims END) OVER (PARTITION BY rank ORDER BY is_softmax DESC NULLS LAST, total_us DESC, input_shapes) AS logit_dims
  FROM (SELECT *, op_type ~* '^(Exp|LogSoftmax.*|aten::(exp_?|_?log_softmax))$' AND cardinality(dims) > 1 AND TRY_CAST(dims[-1] AS BIGINT) >= $vocabulary AS is_softmax FROM kinds)
)
SELECT * EXCLUDE (is_softmax, dims, logit_dims), coalesce(NOT is_cube AND dims[-1] = logit_dims[-1] AND (dims = logit_dims OR cardinality(dims) = 2), false) AS is_on_logits
FROM logits
