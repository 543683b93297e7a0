-- Op and API totals under one name, so that both are compared alike.
--
-- @inline
SELECT 'compute' AS cause, rank, op_type AS name, count, total_us FROM op_statistic
UNION ALL
SELECT 'host_dispatch', rank, api_name, count, total_us FROM api_statistic
