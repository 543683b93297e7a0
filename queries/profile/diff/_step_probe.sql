-- The rank on which to check whether `--steps` left anything out, unless its steps account for all of its op time.
--
-- @columns rank BIGINT, calls BIGINT, share_read DOUBLE
WITH totals AS (
  SELECT rank, sum(count) AS calls, sum(total_us) AS ops_us
  FROM op_statistic
  WHERE rank IN (SELECT rank FROM step_trace GROUP BY rank ORDER BY count(*), rank LIMIT 1)
  GROUP BY rank
)
SELECT t.rank, calls, sum(computing_us) / ops_us AS share_read
FROM totals t JOIN step_trace s ON s.rank = t.rank
GROUP BY t.rank, calls, ops_us
HAVING sum(computing_us) < $share_of_all_ops * ops_us
