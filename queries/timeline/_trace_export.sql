-- The slices of `ascq export trace`, with all ranks on one clock. The lanes of a `part` are shown together.
--
-- @param min_host_us DOUBLE = 20 Shorter events of the host are left out.
-- @notes _trace_export_notes
-- @columns rank BIGINT, part BIGINT, lane TEXT, category TEXT, name TEXT, start_ns BIGINT, length_ns BIGINT, step BIGINT, detail TEXT,
--   op TEXT, module TEXT, source TEXT, critical BOOLEAN
WITH clocks AS (
  SELECT rank, clock_ns FROM _model
),
on_path AS (
  SELECT DISTINCT rank, task_start_ns FROM _critical_chain WHERE kind IN ('kernel', 'transfer')
),
sources AS (
  SELECT rank, start_ns, min(op) AS op, min(module) AS module, min(own_frame(stack, $framework_frames, $installed_frames)) AS source
  FROM launches
  GROUP BY rank, start_ns
),
tasks AS (
  SELECT rank, step, 1 AS part, concat_ws(' ', 'Stream', stream) AS lane, 'kernel' AS category, name, start_ns, end_ns, input_shapes AS detail FROM kernels
  UNION ALL
  SELECT rank, step, 2, concat_ws(' ', 'Group', group_id), 'communication', name, start_ns, end_ns, kind FROM comm_ops
),
slices AS (
  SELECT t.*, op, module, source, p.rank IS NOT NULL AS is_critical
  FROM tasks t
  LEFT JOIN sources s ON s.rank = t.rank AND s.start_ns = t.start_ns
  LEFT JOIN on_path p ON p.rank = t.rank AND p.task_start_ns = t.start_ns
  UNION ALL BY NAME
  SELECT rank, step, 0 AS part, 'Critical path' AS lane, 'critical_path' AS category, concat(kind, ' ', name) AS name, start_ns,
    start_ns + CAST(round(duration_us * 1e3) AS BIGINT) AS end_ns, true AS is_critical
  FROM _critical_chain
  WHERE kind <> 'queue'
  UNION ALL BY NAME
  SELECT rank, step, 3 AS part, concat_ws(' ', 'Host', kind, thread) AS lane, kind AS category, name, start_ns, end_ns
  FROM framework_ops
  WHERE duration_us >= $min_host_us
)
SELECT s.rank, part, lane, category, name, start_ns + coalesce(clock_ns, 0) AS start_ns, end_ns - start_ns AS length_ns, step, detail, op, module, source,
  coalesce(is_critical, false) AS critical
FROM slices s LEFT JOIN clocks c ON c.rank = s.rank
WHERE end_ns >= start_ns
ORDER BY s.rank, part, lane, start_ns, length_ns DESC, name
