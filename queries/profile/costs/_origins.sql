-- Each call with the rank that its lateness goes back to.
--
-- @columns rank BIGINT, step BIGINT, group_id TEXT, match_id BIGINT, last_rank BIGINT, wait_us DOUBLE, origin_rank BIGINT
WITH compared AS (
  SELECT *, work_us - faster_half_median(work_us) OVER (PARTITION BY stage, step, ordinal) AS excess_us FROM _own_work
)
SELECT rank, step, group_id, match_id, last_rank, wait_us,
  late_by_own_doing(match_id, rank, start_ns, end_ns, step, excess_us, 0.25) OVER () AS origin_rank
FROM compared
