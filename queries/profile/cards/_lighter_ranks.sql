-- One row, if a few ranks do much less than most of their peers, and nothing shows whether those are slow or only have more to do.
--
-- @columns lighter BIGINT[]
WITH ranks AS (
  SELECT rank, stage, replica, avg(computing_us) AS computing_us, avg(host_us) AS host_us, avg(waiting_us) AS waiting_us,
    avg(step_us) * $min_share AS least_us, count(pace) > 0 AS has_pace
  FROM _compared_steps
  GROUP BY rank, stage, replica
),
compared AS (
  SELECT *, median(computing_us) OVER peers - computing_us AS less_us, median(host_us) OVER peers - host_us AS less_host_us,
    waiting_us - median(waiting_us) OVER peers AS more_waiting_us
  FROM ranks
  WINDOW peers AS (PARTITION BY stage, replica)
)
SELECT array_agg(rank) AS lighter
FROM compared
WHERE NOT has_pace AND less_us >= least_us AND less_us + less_host_us >= least_us / 2 OR least(less_host_us, more_waiting_us) >= greatest(least_us, host_us)
HAVING count(*) > 0
