-- The savings that are worth listing, largest first. A fix of kernels gets the line that launches most of their time.
--
-- @columns kind TEXT, culprit TEXT, ranks BIGINT[], rank BIGINT, step_us DOUBLE, evidence TEXT, remedy TEXT, source TEXT, op_types TEXT[],
--   shapes TEXT[], doubts BIGINT, us DOUBLE, is_upper_bound BOOLEAN, place UInt64
WITH kept AS (
  SELECT *, row_number() OVER (ORDER BY round(us) DESC, kind, culprit) AS place FROM _savings WHERE us >= $min_saving * step_us
),
wanted AS (
  SELECT DISTINCT * FROM (SELECT place, rank, unnest(op_types) AS op_type, unnest(shapes) AS shapes FROM kept WHERE op_types IS NOT NULL)
),
lines AS (
  SELECT w.place, own_frame(stack, $framework_frames, $installed_frames) AS source, sum(k.duration_us) AS us
  FROM wanted w JOIN _kernel_runs k ON k.rank = w.rank AND k.op_type = w.op_type AND (w.shapes IS NULL OR k.input_shapes = w.shapes)
  JOIN launches l ON l.rank = k.rank AND l.start_ns = k.start_ns
  WHERE l.rank IN (SELECT DISTINCT rank FROM _savings WHERE op_types IS NOT NULL INTERSECT SELECT rank FROM _sample_settings WHERE name = 'with_stack' AND value = 'true')
  GROUP BY 1, 2
)
SELECT k.* REPLACE (coalesce(k.source, l.source) AS source)
FROM kept k LEFT JOIN (SELECT place, first_value(source ORDER BY us DESC, source) AS source FROM lines WHERE source IS NOT NULL GROUP BY place) l ON l.place = k.place
