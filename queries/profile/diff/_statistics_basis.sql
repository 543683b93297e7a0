-- For ops and for APIs: whether only some steps were read, and whether the totals can then be made from those steps' calls.
--
-- @columns cause TEXT, kind TEXT, is_narrowed BOOLEAN, is_by_step BOOLEAN
WITH narrowed AS (SELECT count(*) > 0 AS is_narrowed, coalesce(bool_or(has_kernels), false) AS has_kernels FROM _narrowing)
SELECT 'compute' AS cause, 'op' AS kind, is_narrowed, has_kernels AS is_by_step FROM narrowed
UNION ALL
SELECT 'host_dispatch', 'api', is_narrowed, calls > 0
FROM narrowed CROSS JOIN (SELECT count(*) AS calls FROM api_calls WHERE rank IN (SELECT rank FROM _narrowing))
