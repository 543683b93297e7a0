-- The op types that compute and communicate in one kernel, if they take a real part of one sampled rank's time.
-- Such a kernel is booked as compute but also waits for peers, so it lasts longest on the victims.
--
-- @columns op_type TEXT
SELECT op_type
FROM (
  SELECT op_type, total_us, sum(total_us) OVER () AS all_us
  FROM op_statistic
  WHERE rank IN (SELECT max(rank) FROM _ranks WHERE source <> 'unparsed' HAVING count(*) > 1)
)
WHERE total_us >= 0.005 * all_us
  AND op_type ~* 'MoeDistribute|Matmul.*(AllReduce|ReduceScatter|AlltoAll)|(AllGather|AlltoAll).*Matmul'
GROUP BY op_type
