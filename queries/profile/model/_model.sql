-- The model of each rank that has kernels or calls on record: see docs/step-model.md.
--
-- @columns rank BIGINT, stage BIGINT, track BLOB, has_kernels BOOLEAN, component BIGINT, pace_error DOUBLE, fused_ops TEXT[],
--   iterations STRUCT[], clock_ns BIGINT
WITH tasks AS (
  SELECT rank, 'kernel' AS role, coalesce(op_type, name) AS name, input_shapes AS detail, step, start_ns, end_ns, input_types,
    core_type IN ('AI_CORE', 'MIX_AIC') AS is_cube, stream, launch_ns, NULL AS match_id, NULL AS bytes, NULL AS outside_us
  FROM kernels
  WHERE coalesce(op_type, name, '') !~ $carrier_ops AND coalesce(name, '') !~ $carrier_ops
  UNION ALL
  SELECT c.rank, role, kind, c.group_id, c.step, start_ns, end_ns, NULL AS input_types, NULL AS is_cube, NULL AS stream, NULL AS launch_ns,
    c.match_id, coalesce(link_bytes, payload_bytes), o.late_us
  FROM _outside_waits o RIGHT JOIN _calls c ON c.match_id = o.match_id
),
tracks AS (
  SELECT rank, track(role, name, detail, step, start_ns, end_ns, input_types, is_cube, stream, launch_ns, match_id, bytes, outside_us) AS track
  FROM tasks
  GROUP BY rank
),
linked AS (
  SELECT t.rank, stage, step_model(track, t.rank, stage, preparing_us, $meeting_ops, $ragged_ops, $training_ops, $decode_tokens) OVER () AS m
  FROM _stages g JOIN tracks t ON t.rank = g.rank
  LEFT JOIN (SELECT rank, first_value(preparing_us ORDER BY step) AS preparing_us FROM _summaries GROUP BY rank) s ON s.rank = t.rank
)
SELECT rank, stage, m.track AS track, m.has_kernels AS has_kernels, m.component AS component, m.pace_error AS pace_error,
  m.fused_ops AS fused_ops, m.iterations AS iterations, m.clock_ns AS clock_ns
FROM linked
WHERE m.has_kernels IS NOT NULL
