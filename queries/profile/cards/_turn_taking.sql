-- One row, if work may be spread unevenly: from round to round, or from layer to layer, which evens out in the totals.
-- A slow rank hardly waits, so what even the least waiting rank waits is lost to a different peer each time.
-- Without kernels to replay, only all-to-alls are taken for that.
--
-- @columns wait_us DOUBLE, steps BIGINT[], has_experts BOOLEAN
WITH waits AS (
  SELECT rank, mark, peer_wait_us AS wait_us FROM _iterations WHERE NOT is_partial AND phase <> 'idle'
  UNION ALL
  SELECT rank, step, wait_us FROM _call_totals WHERE kind LIKE 'alltoall%' AND rank NOT IN (SELECT rank FROM _iterations)
),
ranks AS (
  SELECT stage, w.mark, least(sum(wait_us), max(waiting_us)) AS wait_us
  FROM waits w JOIN (SELECT rank, stage, mark, sum(waiting_us) AS waiting_us FROM _compared_steps GROUP BY rank, stage, mark) c
    ON c.rank = w.rank AND c.mark = w.mark
  GROUP BY stage, w.mark, w.rank
),
stages AS (
  SELECT sum(least_us) AS least_us, sum(most_us) AS most_us, array_sort(array_agg(mark)) AS steps
  FROM (SELECT stage, mark, min(wait_us) AS least_us, max(wait_us) AS most_us FROM ranks GROUP BY stage, mark)
  GROUP BY stage
  ORDER BY most_us DESC, stage
  LIMIT 1
)
SELECT least_us / t.steps AS wait_us, coalesce(m.steps, s.steps) AS steps,
  (SELECT count(*) FROM _call_totals WHERE kind LIKE 'alltoall%') + (SELECT count(*) FROM _model WHERE cardinality(fused_ops) > 0) > 0 AS has_experts
FROM _step_time t LEFT JOIN stages s ON true LEFT JOIN _moving m ON m.part = 'load'
WHERE m.part IS NOT NULL OR most_us / t.steps >= min_cost_us
