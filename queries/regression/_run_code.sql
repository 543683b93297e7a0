-- One run's time per step by host op, module and line, and by op on the card, as means over the ranks that are looked into.
-- `level` says what has to be on record in both runs for a row to be compared.
--
-- @columns kind TEXT, level TEXT, name TEXT, shapes TEXT, module TEXT, calls DOUBLE, us DOUBLE
WITH launched AS (
  SELECT rank, outer_op, outer_shapes, module, own_frame(stack, $framework_frames, $installed_frames) AS source, is_backward, count(*) AS calls, sum(duration_us) AS total_us
  FROM launches WHERE rank IN (SELECT rank FROM _samples) AND kind = 'kernel' GROUP BY 1, 2, 3, 4, 5, 6
),
rows AS (
  SELECT rank, 'api' AS kind, level, api_name AS name, count * share AS calls, total_us * share AS total_us FROM _api_totals
  WHERE rank IN (SELECT rank FROM _samples) AND share IS NOT NULL AND api_name NOT ILIKE '%synchronize%'
  UNION ALL
  SELECT rank, 'host_op', 'framework', name, count(*), sum(self_us) FROM framework_ops
  WHERE rank IN (SELECT rank FROM _samples) AND kind IN ('op', 'gc') AND name NOT IN ('aten::item', 'aten::_local_scalar_dense') GROUP BY rank, name
  UNION ALL BY NAME
  SELECT rank, 'module' AS kind, 'module' AS level, module AS name, calls, total_us FROM launched
  UNION ALL BY NAME
  SELECT rank, 'line' AS kind, 'line' AS level, regexp_replace(source, '^.*/', '') AS name, calls, total_us FROM launched
  UNION ALL BY NAME
  SELECT rank, 'op' AS kind, 'op' AS level, outer_op AS name, nullif(outer_shapes, '') AS shapes, module, calls, total_us FROM launched
)
SELECT kind, level, name, shapes, module, sum(calls / CAST(steps AS DOUBLE)) / max(ranks) AS calls, sum(total_us / steps) / max(ranks) AS us
FROM (SELECT *, max(dense) OVER (PARTITION BY level) AS ranks FROM (SELECT *, dense_rank() OVER (PARTITION BY level ORDER BY rank) AS dense FROM rows)) r
JOIN _samples s ON s.rank = r.rank
WHERE name IS NOT NULL
GROUP BY kind, level, name, shapes, module
