-- One row, if waiting for ranks that were not captured costs more than the captured faults explain.
-- It `is_clear` if waits that are each too long for latency cost that much too.
--
-- @columns excess_us DOUBLE, is_clear BOOLEAN, steps BIGINT[], name TEXT, shortest_us DOUBLE, transfer_us DOUBLE, is_guess BOOLEAN
WITH groups AS (
  SELECT w.step, sum(late_us) AS late_us, coalesce(sum(late_us) FILTER (WHERE late_us >= $clear_wait * step_us AND NOT is_guess), 0) AS clear_us
  FROM _step_time CROSS JOIN _outside_waits w LEFT ANTI JOIN _shared_stalls s ON s.mark = w.step AND s.is_set_aside
  GROUP BY w.step, group_id
),
waited AS (
  SELECT sum(late_us) AS late_us, sum(clear_us) AS clear_us, array_sort(array_agg(step)) AS steps
  FROM (SELECT step, max(late_us) AS late_us, max(clear_us) AS clear_us FROM groups GROUP BY step)
),
explained AS (
  SELECT coalesce(sum(excess_us), 0) AS explained_us FROM (
    SELECT max(excess_us) AS excess_us FROM _slow_steps GROUP BY step, part
    UNION ALL
    SELECT max(excess_us) FROM _slow_transfers(fix => NULL) GROUP BY step, kind
  )
),
longest AS (
  SELECT * FROM _outside_waits ORDER BY late_us DESC, match_id LIMIT 1
)
SELECT (w.late_us - explained_us) / t.steps AS excess_us, (clear_us - explained_us) / t.steps >= min_cost_us AS is_clear, w.steps,
  l.name, l.shortest_us, l.transfer_us, l.is_guess
FROM _step_time t CROSS JOIN waited w CROSS JOIN explained CROSS JOIN longest l
WHERE (w.late_us - explained_us) / t.steps >= min_cost_us AND w.late_us > $beyond_explained * explained_us
