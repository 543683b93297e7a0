-- Op and API totals under one name, so that both are compared alike. They are of the steps that were read, where the calls are on record.
--
-- @inline
-- @columns cause TEXT, rank BIGINT, name TEXT, count BIGINT, total_us DOUBLE
SELECT 'compute' AS cause, rank, op_type AS name, count, total_us FROM op_statistic
WHERE rank NOT IN (SELECT rank FROM _ranks_by_step WHERE cause = 'compute')
UNION ALL
SELECT 'compute', rank, op_type, count(*), sum(duration_us) FROM kernels
WHERE rank IN (SELECT rank FROM _ranks_by_step WHERE cause = 'compute')
GROUP BY rank, op_type
UNION ALL
SELECT 'host_dispatch', rank, api_name, count, total_us FROM api_statistic
WHERE rank NOT IN (SELECT rank FROM _ranks_by_step WHERE cause = 'host_dispatch')
UNION ALL
SELECT 'host_dispatch', rank, api_name, count(*), sum(duration_us) FROM api_calls
WHERE rank IN (SELECT rank FROM _ranks_by_step WHERE cause = 'host_dispatch')
GROUP BY rank, api_name
