-- Each compared node with the errors that it was given, and those around it.
--
-- Statistics show only part of a tensor's error, so `ambient` stands for the rest: the largest error of the last calls, or the usual
-- one of the step before. `is_rerouted`: in this step, the runs have made different choices, such as of experts or of
-- random numbers, or may have: an index has few statistics to show it.
--
-- @by-rank
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, input_error DOUBLE, output_error DOUBLE, parameter_error DOUBLE,
--   relative_error DOUBLE, input_choice DOUBLE, output_choice DOUBLE, matrix_input_peak DOUBLE, matrix_input_norm DOUBLE,
--   concentration DOUBLE, input_size DOUBLE, input_elements DOUBLE, output_size DOUBLE, output_elements DOUBLE, output_scale DOUBLE,
--   input_mean_error DOUBLE, output_mean_error DOUBLE, rounding_step DOUBLE, dtype_step DOUBLE, has_vague_input BOOLEAN,
--   has_unknown_input BOOLEAN, chooses_unseen BOOLEAN, has_exact_inputs BOOLEAN, lacks_inputs BOOLEAN, has_checksums BOOLEAN,
--   has_elements BOOLEAN, has_figures BOOLEAN, any_bit_differs BOOLEAN, layout_differs BOOLEAN, shape_differs BOOLEAN,
--   input_shape_differs BOOLEAN, input_peak DOUBLE, input_norm DOUBLE, output_peak DOUBLE, output_norm DOUBLE, node TEXT,
--   kind TEXT, prefix TEXT, name TEXT, direction TEXT, call_index BIGINT, parent TEXT, habit TEXT, link BIGINT, sends BOOLEAN,
--   receives BOOLEAN, communicates BOOLEAN, is_random BOOLEAN, place BIGINT, hands_on BOOLEAN, sent_peak DOUBLE, sent_norm DOUBLE,
--   sent_choice DOUBLE, sent_mean_error DOUBLE, sent_is_exact BOOLEAN, shown_peak DOUBLE, shown_norm DOUBLE, draws_otherwise BOOLEAN,
--   may_choose_otherwise BOOLEAN, ambient DOUBLE, step_peak DOUBLE, earlier_peak DOUBLE, earlier_norm DOUBLE, earlier_step DOUBLE,
--   is_rerouted BOOLEAN, last_norm DOUBLE
WITH
paired AS (
  SELECT
    d.*, c.node, c.kind, c.prefix, c.name, c.direction, c.call_index, c.parent, api.habit, x.link, x.sends, x.receives,
    c.prefix IN ('Distributed', 'MintDistributed') AND c.direction = 'forward' AS communicates,
    c.kind = 'api' AND c.direction = 'forward' AND regexp_like(c.name, '^([a-z_]*dropout|rand|normal|uniform|bernoulli|multinomial)') AS is_random,
    -- msprobe 1.x files parameter gradients at their module's forward.
    CASE WHEN c.kind = 'parameters_grad' AND c.call_index IS NULL THEN c.position + 1000000000 ELSE c.position END AS place,
    -- What is only handed on may be uninitialised memory.
    (api.habit IN ('views', 'moves', 'inserts', 'overwrites') AND d.input_error > 0 OR api.habit = 'views' OR x.is_overwritten) IS TRUE AS hands_on
  FROM _dump_counterparts c
  JOIN _dump_differences d ON d.step = c.step AND d.rank = c.rank AND d.position = c.position
  LEFT JOIN _dump_apis api ON api.name = split_part(c.name, '.', 1) AND c.kind = 'api' AND c.direction = 'forward'
  LEFT JOIN _dump_exchanges x ON x.step = d.step AND x.rank = d.rank AND x.position = d.position AND x.entry = d.entry
  WHERE NOT c.moved
),
received AS (
  SELECT
    p.*, s.peak AS sent_peak, s.norm AS sent_norm, s.choice AS sent_choice, s.mean_error AS sent_mean_error, s.is_exact AS sent_is_exact,
    CASE WHEN p.hands_on THEN 0 ELSE greatest(p.output_peak, s.peak) END AS shown_peak,
    CASE WHEN p.hands_on THEN 0 ELSE greatest(p.output_norm, s.norm) END AS shown_norm,
    p.is_random AND p.output_peak > $peak_slack * greatest(p.input_peak, p.rounding_step) AS draws_otherwise,
    p.chooses_unseen AND max(p.output_peak) OVER (PARTITION BY p.step, p.rank ORDER BY p.place, p.entry) > 0 AS may_choose_otherwise
  FROM _drift_sent s RIGHT JOIN paired p ON s.link = p.link AND p.receives
),
usual AS (
  SELECT step, rank, lag(peak) OVER (PARTITION BY rank ORDER BY step) AS peak
  FROM (SELECT step, rank, percentile_cont(shown_peak, $usual_share) AS peak FROM received GROUP BY step, rank)
)
SELECT
  n.*,
  greatest(0, u.peak, max(CASE WHEN n.kind <> 'parameters_grad' THEN n.shown_peak ELSE 0 END) OVER last_calls) AS ambient,
  greatest(0, max(n.shown_peak) OVER in_step) AS step_peak,
  greatest(0, max(n.shown_peak) OVER so_far) AS earlier_peak, greatest(0, max(n.shown_norm) OVER so_far) AS earlier_norm,
  max(n.dtype_step) OVER so_far AS earlier_step,
  bool_or(n.shape_differs OR n.output_choice > 0 OR n.draws_otherwise OR n.may_choose_otherwise) OVER in_step IS TRUE AS is_rerouted,
  lag(n.shown_norm) OVER (PARTITION BY n.step, n.rank ORDER BY n.place, n.entry) AS last_norm
FROM received n
JOIN usual u ON u.step = n.step AND u.rank = n.rank
WINDOW
  last_calls AS (PARTITION BY n.step, n.rank ORDER BY n.place, n.entry ROWS BETWEEN $ambient_calls PRECEDING AND 1 PRECEDING),
  in_step AS (PARTITION BY n.step, n.rank ORDER BY n.place, n.entry ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
  so_far AS (PARTITION BY n.rank ORDER BY n.step, n.place, n.entry ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
