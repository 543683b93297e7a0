-- The longest times in which a rank's card had nothing to run, and what its host was doing then.
-- Only a database or a timeline has the host's calls.
--
-- @column rank        BIGINT Global rank.
-- @column step        BIGINT The step of the work that ends the gap.
-- @column start_ns    BIGINT When the gap began, on the rank's clock.
-- @column gap_us      DOUBLE How long it lasted.
-- @column previous_op TEXT   The kernel or call before it; NULL before the first step's first.
-- @column next_op     TEXT   The one after it.
-- @column filled_by   TEXT   The innermost host call or garbage collection that covers at least half of it; NULL if none does.
-- @column filled_us   DOUBLE How much of the gap that covers.
-- @column op          TEXT   The framework op, or else the Python call, that holds most of the time at `source`.
-- @column source      TEXT   The line of your own code that holds most of the gap. It needs `with_stack`.
-- @column lines       TEXT   Every op and line that holds a tenth of it, with its time.
WITH fillers AS (
  SELECT gap_start_ns, name, covered_ns
  FROM _gap_events
  WHERE covered_ns * 2 >= gap_ns
  QUALIFY row_number() OVER (PARTITION BY gap_start_ns ORDER BY end_ns - start_ns, name) = 1
),
claimed AS (
  SELECT *, claim_time(layer, start_ns, end_ns) OVER (PARTITION BY gap_start_ns) AS ns
  FROM (
    SELECT gap_start_ns, gap_ns, layer, start_ns, end_ns, op, source FROM _gap_events WHERE op IS NOT NULL
    UNION ALL BY NAME
    SELECT start_ns AS gap_start_ns, 0 AS layer, start_ns, end_ns FROM _longest_gaps)
),
lines AS (
  SELECT gap_start_ns, gap_ns, source, first_value(op ORDER BY ns DESC, op) AS op, sum(ns) AS ns
  FROM (SELECT gap_start_ns, gap_ns, source, op, sum(ns) AS ns FROM claimed WHERE op IS NOT NULL GROUP BY 1, 2, 3, 4)
  GROUP BY gap_start_ns, gap_ns, source, CASE WHEN source IS NULL THEN op END
),
shown AS (
  SELECT gap_start_ns, first_value(op ORDER BY ns DESC, source, op) AS op, first_value(source ORDER BY ns DESC, source, op) AS source,
    string_agg(say(CASE WHEN source IS NULL THEN 'source.in_op' ELSE 'source.at_line' END, op, source, us => ns / 1e3), '; ' ORDER BY ns DESC, source, op) AS lines
  FROM lines
  WHERE ns >= $shown_filler * gap_ns
  GROUP BY gap_start_ns
)
SELECT g.rank, g.step, g.start_ns, g.gap_ns / 1e3 AS gap_us, previous_op, next_op, f.name AS filled_by, f.covered_ns / 1e3 AS filled_us, op, source, lines
FROM _longest_gaps g LEFT JOIN fillers f ON f.gap_start_ns = g.start_ns LEFT JOIN shown s ON s.gap_start_ns = g.start_ns
ORDER BY gap_us DESC, g.start_ns
