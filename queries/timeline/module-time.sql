-- Time on the card and on the host, by module and by line of your own code, over the steps that are read.
-- Backward work counts for its forward op's module and line. It needs a database or a timeline, captured `with_stack` or `with_modules`.
--
-- @param  top BIGINT = 20 How many modules and lines of each rank.
-- @column rank          BIGINT Global rank.
-- @column kind          TEXT   `module` or `line`.
-- @column name          TEXT   The module or the frame.
-- @column device_us     DOUBLE The kernels that it launched, with those of all that it called.
-- @column own_device_us DOUBLE Only those for which it is the innermost.
-- @column host_us       DOUBLE The host's time in it, with all that it called.
-- @column own_host_us   DOUBLE Only the time in which it is the innermost.
-- @column kernels       BIGINT How many kernels `device_us` holds.
-- @notes _source_notes
WITH events AS (
  SELECT rank, 1 AS layer, start_ns, end_ns, module_path, stack FROM framework_ops WHERE kind IN ('op', 'trace')
  UNION ALL
  SELECT rank, 0, 0, 9223372036854775807, NULL AS module_path, NULL AS stack FROM ranks
),
pieces AS (
  SELECT rank, module_path, stack, 0 AS kernels, 0 AS device_us, claim_time(layer, start_ns, end_ns) OVER (PARTITION BY rank) / 1e3 AS host_us FROM events
  UNION ALL
  SELECT rank, module_path, stack, 1, duration_us, 0 FROM launches WHERE kind = 'kernel'
),
places AS (
  SELECT rank, string_to_array(module_path, '/') AS modules, stack, own_frame(stack, $framework_frames, $installed_frames) AS source,
    sum(kernels) AS kernels, sum(device_us) AS device_us, sum(host_us) AS host_us
  FROM pieces
  GROUP BY rank, module_path, stack
),
named AS (
  SELECT rank, kernels, device_us, host_us, modules[-1] AS own, source,
    unnest(array_distinct(array_concat(modules, string_to_array(stack, chr(10))))) AS name, modules
  FROM places
),
totals AS (
  SELECT rank, CASE WHEN array_has(modules, name) THEN 'module' ELSE 'line' END AS kind, name, round(sum(device_us), 3) AS device_us,
    round(coalesce(sum(device_us) FILTER (WHERE name IN (own, source)), 0), 3) AS own_device_us, round(sum(host_us), 3) AS host_us,
    round(coalesce(sum(host_us) FILTER (WHERE name IN (own, source)), 0), 3) AS own_host_us, sum(kernels) AS kernels
  FROM named
  WHERE array_has(modules, name) OR name = source OR name !~ $framework_frames AND name !~ $installed_frames
  GROUP BY 1, 2, 3
)
SELECT * FROM totals
QUALIFY row_number() OVER (PARTITION BY rank, kind ORDER BY device_us + host_us DESC, name) <= $top
ORDER BY rank, kind DESC, device_us + host_us DESC, name
