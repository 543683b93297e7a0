-- The longest times in which a rank's card had nothing to run, and what its host was doing then.
-- Only a database has the host's calls.
--
-- @column rank        BIGINT Global rank.
-- @column step        BIGINT The step of the work that ends the gap.
-- @column start_ns    BIGINT When the gap began, on the rank's clock.
-- @column gap_us      DOUBLE How long it lasted.
-- @column previous_op TEXT   The kernel or call before it.
-- @column next_op     TEXT   The one after it.
-- @column filled_by   TEXT   The innermost host call or garbage collection that covers at least half of it; NULL if none does.
-- @column filled_us   DOUBLE How much of the gap that covers.
WITH host AS (
  SELECT api_name AS name, start_ns, end_ns FROM api_calls WHERE rank IN (SELECT rank FROM _gap_rank)
  UNION ALL
  SELECT name, start_ns, end_ns FROM framework_ops WHERE rank IN (SELECT rank FROM _gap_rank) AND name NOT LIKE 'ProfilerStep%'
),
covers AS (
  SELECT g.start_ns, g.gap_ns, h.name, h.end_ns - h.start_ns AS length_ns,
    least(g.end_ns, h.end_ns) - greatest(g.start_ns, h.start_ns) AS covered_ns
  FROM _longest_gaps g JOIN host h ON h.start_ns < g.end_ns AND h.end_ns > g.start_ns
),
fillers AS (
  SELECT start_ns, name, covered_ns, row_number() OVER (PARTITION BY start_ns ORDER BY length_ns, name) AS place
  FROM covers
  WHERE covered_ns * 2 >= gap_ns
)
SELECT g.rank, g.step, g.start_ns, g.gap_ns / 1e3 AS gap_us, previous_op, next_op, f.name AS filled_by, f.covered_ns / 1e3 AS filled_us
FROM _longest_gaps g LEFT JOIN fillers f ON f.start_ns = g.start_ns AND f.place = 1
ORDER BY gap_us DESC, g.start_ns
