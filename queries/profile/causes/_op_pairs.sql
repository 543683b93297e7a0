-- For each rank to look into, the first peer such that both have op data, and how many steps that data covers.
-- Op data that falls short of the rank's compute time was cut off, and would make its peer look overloaded.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, step BIGINT, excess_us DOUBLE, has_shapes BOOLEAN, own_steps BIGINT, peer_steps BIGINT
WITH computing AS (
  SELECT rank, sum(computing_us) AS computing_us FROM _steps GROUP BY rank
),
covered AS (
  SELECT o.rank, CASE WHEN count(o.step) > 0 THEN count(DISTINCT o.step) ELSE max(h.steps) END AS steps,
    count(o.step) > 0 AS has_steps, count(input_shapes) > 0 AS has_shapes
  FROM _drilled_ops o JOIN _healthy_ranks h ON h.rank = o.rank JOIN computing c ON c.rank = o.rank
  GROUP BY o.rank
  HAVING sum(o.total_us) >= 0.95 * max(c.computing_us)
),
ranked AS (
  SELECT c.scope, c.rank, c.peer, c.step, c.excess_us, own.has_shapes AND other.has_shapes AS has_shapes,
    CASE WHEN c.step IS NULL THEN own.steps ELSE 1 END AS own_steps,
    CASE WHEN c.step IS NULL THEN other.steps ELSE 1 END AS peer_steps,
    row_number() OVER (PARTITION BY c.scope, CASE c.scope WHEN 'rank' THEN c.rank END
      ORDER BY own.has_shapes AND other.has_shapes DESC, c.place) AS choice
  FROM _candidates c JOIN covered own ON own.rank = c.rank JOIN covered other ON other.rank = c.peer
  WHERE c.cause = 'compute' AND (c.step IS NULL OR own.has_steps AND other.has_steps)
)
SELECT * EXCLUDE (choice) FROM ranked WHERE choice = 1
