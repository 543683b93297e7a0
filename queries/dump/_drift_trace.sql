-- Every node that a difference from the baseline reached, with the origin that it came from. `leaves` is as in `_nan_trace`.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, input_error DOUBLE, output_error DOUBLE, link BIGINT,
--   clock BIGINT, turn BIGINT, origin BIGINT, leaves BOOLEAN, cause TEXT
WITH
nodes AS (
  SELECT
    c.step, c.rank, c.position, d.entry, c.node, c.kind, c.prefix, c.name, c.direction, c.call_index, d.has_vague_input, d.lacks_inputs, api.habit,
    coalesce(d.input_error, 0) AS input_error, coalesce(d.output_error, 0) AS output_error, d.output_error IS NOT NULL AS has_output,
    c.prefix IN ('Distributed', 'MintDistributed') AND c.direction = 'forward' AS communicates
  FROM _dump_counterparts c
  JOIN _dump_differences d ON d.step = c.step AND d.rank = c.rank AND d.position = c.position
  LEFT JOIN _dump_apis api ON api.name = c.name AND c.kind = 'api' AND c.direction = 'forward'
  WHERE NOT c.moved AND NOT d.input_shape_differs
),
-- A backward node also uses the values that its forward saved, and these are not among its inputs.
with_saved AS (
  SELECT
    n.step, n.rank, n.position, n.entry, n.node, n.kind, n.habit, n.communicates, n.output_error, n.has_output, n.lacks_inputs, m.tolerance,
    greatest(n.input_error, twin.input_error, twin.output_error) AS input_error,
    n.kind = 'api' AND NOT n.has_vague_input AND (n.direction = 'forward' OR NOT twin.has_vague_input) AS inputs_are_known
  FROM _dump_mode m
  CROSS JOIN nodes n
  LEFT JOIN (SELECT * FROM nodes WHERE direction = 'forward' AND entry = 0) twin
    ON twin.step = n.step AND twin.rank = n.rank AND twin.prefix = n.prefix AND twin.name = n.name
    AND twin.call_index = CASE n.direction WHEN 'backward' THEN n.call_index END
),
effects AS (
  SELECT
    *,
    CASE
      WHEN communicates THEN CASE WHEN input_error > tolerance THEN 'carries' WHEN input_error > 0 THEN 'passes' END
      WHEN output_error = 0 THEN NULL
      WHEN output_error <= tolerance THEN 'passes'
      WHEN lacks_inputs THEN 'carries'
      WHEN input_error = 0 THEN CASE WHEN inputs_are_known THEN 'makes' ELSE 'may make' END
      WHEN habit IN ('moves', 'inserts', 'overwrites') THEN 'passes'
      ELSE 'carries'
    END AS effect
  FROM with_saved
),
events AS (
  SELECT
    step, rank, position, node, kind, input_error, output_error, tolerance, lacks_inputs, effect,
    -- msprobe 1.x files parameter gradients at their module's forward.
    2 * CASE kind WHEN 'parameters_grad' THEN position + 1000000000 ELSE position END AS place,
    CAST(NULL AS BIGINT) AS link, false AS sends, CAST(NULL AS TEXT) AS receives, false AS lacks_sender, false AS lacks_receiver,
    false AS is_unseen
  FROM effects WHERE NOT communicates AND effect IS NOT NULL
  UNION ALL
  SELECT
    c.step, c.rank, c.position, c.node, 'api', e.input_error, e.output_error, e.tolerance, false,
    -- An early key ran at an unknown time, so it cannot show that a difference began here.
    CASE WHEN c.not_before IS NOT NULL AND e.effect IS NOT NULL THEN 'passes' ELSE e.effect END,
    coalesce(2 * c.not_before + 1, 2 * c.position), c.link, c.sends,
    CASE
      WHEN NOT c.receives THEN NULL
      WHEN e.output_error > e.tolerance THEN 'faulty'
      WHEN e.has_output AND e.output_error = 0 THEN 'clean'
      ELSE 'unknown'
    END,
    -- A call that the baseline lacks is as good as not dumped.
    c.receives AND (c.lacks_sender OR bool_or(c.sends AND e.input_error IS NULL) OVER (PARTITION BY c.link)),
    c.sends AND (c.lacks_receiver OR bool_or(c.receives AND e.input_error IS NULL) OVER (PARTITION BY c.link)),
    e.has_output IS NOT TRUE
  FROM _dump_exchanges c
  LEFT JOIN effects e ON e.step = c.step AND e.rank = c.rank AND e.position = c.position AND e.entry = c.entry
),
traced AS (
  SELECT
    *, trace_spread(rank, step, place, effect, link, sends, receives) OVER () AS trace,
    min(CASE WHEN lacks_sender AND is_unseen THEN position END) OVER (PARTITION BY step, rank) < position AS follows_unseen_data
  FROM events
)
SELECT
  step, rank, position, node, kind, input_error, output_error, link,
  trace['clock'] AS clock, trace['turn'] AS turn, trace['origin'] AS origin,
  lacks_receiver AND NOT trace['arrived'] AS leaves,
  CASE
    WHEN trace['arrived'] THEN CASE WHEN lacks_sender THEN 'peer not dumped' ELSE 'communication' END
    WHEN input_error > tolerance OR lacks_inputs THEN CASE WHEN follows_unseen_data THEN 'peer not dumped' ELSE 'input' END
    WHEN output_error < $rounding_growth * input_error THEN 'rounding'
    WHEN regexp_like(node, '^[A-Za-z]+\.([a-z_]*dropout|rand|normal|uniform|bernoulli|multinomial)') AND kind = 'api' THEN 'random'
    ELSE 'computed'
  END AS cause
FROM traced WHERE trace['origin'] IS NOT NULL
