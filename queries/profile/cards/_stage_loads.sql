-- Each stage's reference in a mean step, so that one slow card does not indict its stage.
-- A stage is stalled where its hosts take twice as long as another stage's, as when only the first loads data.
--
-- @columns stage BIGINT, computing_us DOUBLE, steps BIGINT[], host_share DOUBLE, stalled_us DOUBLE, stalled_steps BIGINT[], ranks BIGINT[],
--   excess_us DOUBLE, heaviness UInt64, lightness UInt64
WITH rounds AS (
  SELECT stage, replica, step, max(mark) AS mark, max(peer_load_us) AS load_us, max(peer_host_us) AS host_us, max(step_us) AS step_us,
    bool_or(is_stall) AS is_stall, min(max(peer_host_us)) OVER (PARTITION BY replica, step) AS least_us
  FROM _compared_steps
  GROUP BY stage, replica, step
),
stages AS (
  SELECT stage, sum(load_us) / count(DISTINCT mark) / count(DISTINCT replica) AS computing_us, array_sort(array_agg(DISTINCT mark)) AS steps,
    sum(host_us) FILTER (WHERE NOT is_stall) / sum(step_us) FILTER (WHERE NOT is_stall) AS host_share,
    sum(host_us - least_us) FILTER (WHERE is_stalled) / count(DISTINCT mark) AS stalled_us,
    array_agg(DISTINCT mark) FILTER (WHERE is_stalled) AS stalled_steps
  FROM (SELECT *, host_us > 2 * least_us AND host_us - least_us > $stall_share * step_us AS is_stalled FROM rounds)
  GROUP BY stage
)
SELECT s.*, r.ranks, computing_us - avg(computing_us) OVER () AS excess_us,
  row_number() OVER (ORDER BY computing_us DESC, s.stage) AS heaviness, row_number() OVER (ORDER BY computing_us, s.stage DESC) AS lightness
FROM stages s JOIN (SELECT stage, array_sort(array_agg(DISTINCT rank)) AS ranks FROM _compared_steps GROUP BY stage) r ON r.stage = s.stage
