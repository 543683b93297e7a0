-- The model of each rank that has kernels or calls on record: see docs/step-model.md.
-- A join would hold thousands of tracks at once, so queries choose them with WHERE.
--
-- @columns rank BIGINT, stage BIGINT, track BLOB, has_kernels BOOLEAN, component BIGINT, pace_error DOUBLE, fused_ops TEXT[],
--   iterations STRUCT[], clock_ns BIGINT
WITH given AS (
  SELECT rank, piece FROM _kernel_pieces
  UNION ALL BY NAME
  SELECT rank, piece FROM _call_pieces
  UNION ALL BY NAME
  SELECT g.rank, stage, preparing_us
  FROM _stages g LEFT JOIN (SELECT rank, first_value(preparing_us ORDER BY step) AS preparing_us FROM _summaries GROUP BY rank) s ON s.rank = g.rank
),
linked AS (
  SELECT rank, step_model(piece, rank, stage, preparing_us, $meeting_ops, $ragged_ops, $training_ops, $decode_tokens) OVER () AS m FROM given
)
SELECT rank, m.stage AS stage, m.track AS track, m.has_kernels AS has_kernels, m.component AS component, m.pace_error AS pace_error,
  m.fused_ops AS fused_ops, m.iterations AS iterations, m.clock_ns AS clock_ns
FROM linked
WHERE m.has_kernels IS NOT NULL
