-- Op and API totals under one name, so that both are compared alike. Only exact ones are of the steps that were read.
--
-- @inline
-- @columns cause TEXT, kind TEXT, rank BIGINT, name TEXT, count BIGINT, total_us DOUBLE, is_exact BOOLEAN, level TEXT
SELECT 'compute' AS cause, 'op' AS kind, rank, op_type AS name, count, total_us, share IS NOT DISTINCT FROM 1 AS is_exact,
  CAST(NULL AS TEXT) AS level
FROM _op_totals
UNION ALL
SELECT 'host_dispatch', 'api', rank, api_name, count, total_us, share IS NOT DISTINCT FROM 1, level FROM _api_totals
