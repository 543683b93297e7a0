-- One row, if waiting for ranks that were not captured costs more than the captured faults explain.
--
-- @columns lost_us DOUBLE, steps BIGINT[], name TEXT, shortest_us DOUBLE, transfer_us DOUBLE
WITH groups AS (
  SELECT step, group_id, sum(late_us) AS late_us FROM _outside_waits GROUP BY step, group_id
),
steps AS (
  SELECT step, max(late_us) AS late_us FROM groups GROUP BY step
),
waited AS (
  SELECT sum(late_us) AS late_us, array_sort(array_agg(step)) AS steps FROM steps
),
-- A captured rank that is slow holds up the ranks around it, captured or not.
explained AS (
  SELECT coalesce(sum(excess_us), 0) AS explained_us FROM (
    SELECT sum(excess_us) AS excess_us FROM (SELECT max(excess_us) AS excess_us FROM _slow_steps GROUP BY step, cause)
    UNION ALL
    SELECT sum(excess_us) FROM (SELECT max(excess_us) AS excess_us FROM _slow_transfers GROUP BY step, kind)
  )
),
longest AS (
  SELECT * FROM _outside_waits ORDER BY late_us DESC, match_id LIMIT 1
)
SELECT (w.late_us - explained_us) / t.steps AS lost_us, w.steps, l.name, l.shortest_us, l.transfer_us
FROM _step_time t CROSS JOIN waited w CROSS JOIN explained CROSS JOIN longest l
WHERE (w.late_us - explained_us) / t.steps >= min_cost_us AND w.late_us > 1.5 * explained_us
