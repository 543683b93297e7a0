-- How long one run's ranks wait for each rank in a step, on average. A NULL `rank` is one that was not captured.
--
-- @columns rank BIGINT, us DOUBLE
SELECT rank, sum(us) / max(ranks * steps) AS us
FROM _mean_step CROSS JOIN (
  SELECT origin_rank AS rank, wait_us AS us FROM _origins WHERE origin_rank IS NOT NULL
  UNION ALL
  SELECT NULL, late_us * ranks FROM _outside_waits CROSS JOIN _mean_step
)
GROUP BY rank
