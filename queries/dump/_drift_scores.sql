-- How many times more error each node gives than its inputs and rounding explain.
--
-- `adds` marks an op that did more than a sound one could. `meets` marks one whose input differs by more than any earlier output did.
-- `is_far`: it differs by more than rounding, whoever's doing that is. `is_plain`: it would stand even after another fault,
-- which can put errors of any size into single elements without showing in their statistics.
--
-- @by-rank
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, place BIGINT, node TEXT, kind TEXT, name TEXT, direction TEXT,
--   communicates BOOLEAN, is_random BOOLEAN, inputs_are_known BOOLEAN, hands_on BOOLEAN, is_far BOOLEAN, adds BOOLEAN,
--   meets BOOLEAN, is_plain BOOLEAN, is_exact BOOLEAN, input_error DOUBLE, output_error DOUBLE, parameter_error DOUBLE, score DOUBLE,
--   is_not_of_its_terms BOOLEAN
WITH
inside AS (SELECT step, rank, parent, max(shown_peak) AS peak, max(shown_norm) AS norm FROM _drift_nodes WHERE parent IS NOT NULL GROUP BY step, rank, parent),
-- A backward node also uses the values that its forward saved, and a receiver what the others sent. A module has its children's errors.
given AS (
  SELECT
    n.*, m.given_tolerance,
    greatest(0, n.input_error, twin.input_error, twin.output_error) AS full_input_error,
    greatest(n.input_peak, twin.input_peak, twin.output_peak, n.sent_peak, i.peak) AS given_peak,
    greatest(n.input_norm, twin.input_norm, twin.output_norm, n.sent_norm, i.norm, CASE n.kind WHEN 'module' THEN n.last_norm END) AS given_norm,
    greatest(0, n.input_choice, twin.input_choice, twin.output_choice, n.sent_choice) AS given_choice,
    greatest(n.ambient, twin.ambient) AS around, greatest(n.rounding_step, twin.rounding_step, $step_float32) AS own_step,
    n.kind = 'api' AND NOT n.lacks_inputs AND NOT n.has_unknown_input AND (n.direction = 'forward' OR NOT twin.has_unknown_input) IS TRUE AS inputs_are_known,
    n.has_exact_inputs AND twin.has_exact_inputs IS NOT FALSE AS is_exact,
    n.has_vague_input OR twin.has_vague_input IS TRUE AS is_vague
  FROM _dump_mode m
  CROSS JOIN _drift_nodes n
  LEFT JOIN (SELECT * FROM _drift_nodes WHERE direction = 'forward' AND entry = 0) twin
    ON twin.step = n.step AND twin.rank = n.rank AND twin.prefix = n.prefix AND twin.name = n.name AND twin.kind = n.kind
    AND twin.call_index = CASE n.direction WHEN 'backward' THEN n.call_index END
  LEFT JOIN inside i ON i.step = n.step AND i.rank = n.rank AND i.parent = n.node
  WHERE n.input_shape_differs IS NOT TRUE
),
-- Equal statistics show equal inputs only where they have many digits, and no coarser type came before.
judged AS (
  SELECT
    *,
    given_peak + given_choice = 0 AND (
      greatest(around, earlier_peak) = 0 OR (inputs_are_known AND (is_exact OR (NOT is_vague AND greatest(own_step, earlier_step) <= $step_float32)))
    ) AS has_equal_inputs,
    greatest(1, CASE habit
      WHEN 'adds' THEN input_size / output_size
      WHEN 'averages' THEN input_size / output_size * output_elements / input_elements
      WHEN 'raises' THEN CASE WHEN output_scale > 0 THEN abs(ln(output_scale)) END
    END) AS gain
  FROM given
),
explained AS (
  SELECT
    *,
    CASE WHEN has_equal_inputs THEN own_step ELSE gain * greatest(own_step, earlier_step, $noise_float32) END AS least_error,
    CASE WHEN has_equal_inputs THEN 0 ELSE gain * greatest(given_peak, given_choice, around) END AS fair_peak,
    CASE WHEN has_equal_inputs THEN 0 ELSE
      gain * greatest(
        given_norm, given_choice,
        greatest(given_peak, around) * least(1, $peak_slack * concentration) / CASE WHEN has_elements THEN $element_slack ELSE 1 END,
        CASE WHEN is_rerouted THEN $rerouted_share * concentration * concentration END
      )
    END AS fair_norm,
    -- Where inputs differ at all, an index, a shape or a single element may change by any amount.
    CASE
      WHEN has_equal_inputs THEN greatest(output_peak, output_choice) WHEN (is_rerouted AND NOT is_exact) OR habit = 'jumps' THEN 0 ELSE output_peak
    END AS telling_peak,
    -- Later in a noisy step, the same goes for what undumped ops made, and a small vector may be nothing but rounding.
    CASE
      WHEN is_rerouted THEN 0 WHEN lacks_inputs THEN output_peak WHEN communicates AND NOT sends THEN 0
      WHEN step_peak = 0 THEN greatest(input_peak, input_choice) ELSE greatest(0, matrix_input_peak)
    END AS met_peak,
    CASE
      WHEN is_rerouted THEN 0 WHEN lacks_inputs THEN output_norm WHEN communicates AND NOT sends THEN 0
      WHEN step_peak = 0 THEN input_norm ELSE greatest(0, matrix_input_norm)
    END AS met_norm
  FROM judged
),
scored AS (
  SELECT
    *,
    CASE WHEN hands_on OR (lacks_inputs AND NOT communicates) THEN 0 ELSE greatest(
      telling_peak / $peak_slack / greatest(fair_peak, least_error), output_norm / greatest(fair_norm, $norm_slack * least_error)
    ) END AS added,
    greatest(
      met_peak / $peak_slack / greatest(earlier_peak, least_error), met_norm / greatest(earlier_norm, $norm_slack * least_error)
    ) AS met,
    coalesce(
      output_error > given_tolerance,
      greatest(output_peak / $peak_slack, output_choice, output_norm / $norm_slack) > $origin_score * least_error
    ) IS TRUE AS is_far
  FROM explained
),
marked AS (
  SELECT
    *,
    NOT hands_on AND CASE
      WHEN given_tolerance IS NULL THEN added > $origin_score OR draws_otherwise
      -- Once the inputs are outside the tolerance, a single step of rounding proves nothing.
      WHEN fair_peak > given_tolerance THEN is_far AND added > $origin_score
      ELSE is_far AND (communicates OR NOT lacks_inputs)
        AND (telling_peak > $origin_score * $peak_slack * fair_peak OR output_norm > $origin_score * fair_norm)
    END IS TRUE AS adds,
    -- An input that has no effect may be a buffer.
    NOT hands_on AND (is_far OR communicates OR parameter_error > 0) IS TRUE AND CASE
      WHEN given_tolerance IS NULL THEN met > $origin_score
      ELSE met_peak > greatest(given_tolerance, $origin_score * $peak_slack * earlier_peak)
    END IS TRUE AS meets
  FROM scored
)
SELECT
  step, rank, position, entry, place, node, kind, name, direction, communicates, is_random, inputs_are_known, hands_on, is_far, adds, meets,
  has_equal_inputs OR output_norm > $origin_score * fair_norm OR added > $certain_growth OR draws_otherwise AS is_plain,
  is_exact, full_input_error AS input_error, output_error, parameter_error,
  greatest(added, CASE WHEN meets THEN met END, CASE WHEN adds OR meets THEN $origin_score END) AS score,
  -- Elements in other places change a sum's extremes and Norm, but not its Mean.
  sent_is_exact IS TRUE OR output_mean_error > $origin_score * greatest(least_error, sent_mean_error) IS TRUE AS is_not_of_its_terms
FROM marked
