-- Each call with the rank's own work before it. Before a step's first call that is the step's time outside its calls,
-- unless the previous step was captured too.
--
-- @inline
-- @columns rank BIGINT, step BIGINT, stage BIGINT, ordinal BIGINT, match_id BIGINT, group_id TEXT, start_ns BIGINT, end_ns BIGINT,
--   wait_us DOUBLE, last_rank BIGINT, work_us DOUBLE
WITH edges AS (
  SELECT c.rank, c.step, g.stage, greatest(max(s.span_us) - (max(last_ns) - min(first_ns)) / 1e3, 0) AS edge_us
  FROM _call_totals c JOIN _steps s ON s.rank = c.rank AND s.step = c.step JOIN _stages g ON g.rank = c.rank
  GROUP BY c.rank, c.step, g.stage
)
SELECT c.rank, c.step, e.stage, c.ordinal, c.match_id, c.group_id, c.start_ns, c.end_ns, c.wait_us, c.last_rank,
  coalesce(c.gap_us, e.edge_us) AS work_us
FROM edges e JOIN _chain c ON c.rank = e.rank AND c.step = e.step
