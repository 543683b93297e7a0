-- Why those ranks' cards wait, per step. `us` adds up to the budget's host time, and `first_us` lies before the capture's first kernel.
-- With only totals, a cause is taken to hold the card up for all its time, from the long gaps first. Syncs cannot be judged so.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks.
-- @columns rank BIGINT, cause TEXT, us DOUBLE, first_us DOUBLE, source TEXT, name TEXT, calls DOUBLE, total_us DOUBLE, is_timed BOOLEAN,
--   short_gaps BIGINT, long_gaps DOUBLE, host_us DOUBLE
WITH ranks AS (
  SELECT r.rank, steps, host_us, e.rank IS NOT NULL AND g.rank IS NOT NULL AS is_timed, g.rank IS NOT NULL AS has_gaps, short_gaps / steps AS short_gaps,
    long_gaps / CAST(steps AS DOUBLE) AS long_gaps, short_us / steps AS short_us, long_us / steps AS long_us
  FROM _idle_ranks r
  LEFT JOIN (SELECT DISTINCT rank FROM _host_events WHERE start_ns IS NOT NULL) e ON e.rank = r.rank
  LEFT JOIN (
    SELECT rank, count(*) FILTER (WHERE span = 'short') AS short_gaps, count(*) FILTER (WHERE span = 'long') AS long_gaps,
      coalesce(sum(end_ns - start_ns) FILTER (WHERE span = 'short'), 0) / 1e3 AS short_us, coalesce(sum(end_ns - start_ns) FILTER (WHERE span = 'long'), 0) / 1e3 AS long_us
    FROM _host_gaps GROUP BY rank) g ON g.rank = r.rank
),
named AS (
  SELECT rank, cause, name, calls, total_us FROM _host_totals WHERE cause IS NOT NULL
  QUALIFY row_number() OVER (PARTITION BY rank, cause ORDER BY total_us DESC, name) = 1
),
untimed AS (
  SELECT r.*, coalesce(named_us, 0) AS named_us
  FROM ranks r LEFT JOIN (SELECT rank, sum(total_us) AS named_us FROM named WHERE cause <> 'sync' GROUP BY rank) n ON n.rank = r.rank
  WHERE NOT is_timed
),
pieces AS (
  SELECT c.rank, cause, op, source, sum(CASE WHEN span <> 'first' THEN us ELSE 0 END) / max(steps) AS us,
    sum(CASE WHEN span = 'first' THEN us ELSE 0 END) / max(steps) AS first_us
  FROM _timed_causes c JOIN ranks r ON r.rank = c.rank WHERE is_timed GROUP BY 1, 2, 3, 4
  UNION ALL BY NAME
  SELECT n.rank, cause, total_us * least(host_us / named_us, 1) AS us FROM named n JOIN untimed u ON u.rank = n.rank WHERE cause <> 'sync' AND named_us > 0
  UNION ALL BY NAME
  SELECT rank, cause, greatest(CASE cause WHEN 'host_stall' THEN long_us - named_us WHEN 'launch_overhead' THEN short_us - greatest(named_us - long_us, 0)
    ELSE host_us - named_us END, 0) AS us
  FROM untimed JOIN (VALUES ('host_stall', true), ('launch_overhead', true), ('unknown', false)) AS rest(cause, needs_gaps) ON needs_gaps = has_gaps
),
lines AS (
  SELECT rank, cause, source, first_value(op ORDER BY us + first_us DESC, op) AS op, sum(us) AS us, coalesce(sum(first_us), 0) AS first_us
  FROM pieces GROUP BY rank, cause, source
),
causes AS (
  SELECT rank, cause, sum(us) AS us, sum(first_us) AS first_us, first_value(source ORDER BY source IS NULL, us + first_us DESC, source) AS source,
    first_value(op ORDER BY source IS NULL, us + first_us DESC, source) AS op
  FROM lines GROUP BY rank, cause
)
SELECT c.rank, c.cause, coalesce(us * host_us / nullif(sum(us) OVER (PARTITION BY c.rank), 0), 0) AS us, first_us, source, coalesce(name, regexp_replace(op, ' of .*>$', '>')) AS name,
  calls, total_us, is_timed, short_gaps, long_gaps, host_us
FROM causes c JOIN ranks r ON r.rank = c.rank LEFT JOIN named n ON n.rank = c.rank AND n.cause = c.cause
