-- Each stage's reference, as a mean over steps, so that one slow card does not indict its stage.
--
-- @columns stage BIGINT, computing_us DOUBLE, host_us DOUBLE, ranks BIGINT[], steps BIGINT[], excess_us DOUBLE, heaviness UInt64,
--   lightness UInt64
WITH stages AS (
  SELECT stage, avg(peer_computing_us) AS computing_us, avg(peer_host_us) FILTER (WHERE NOT is_stall) AS host_us,
    array_sort(array_agg(DISTINCT rank)) AS ranks, array_sort(array_agg(DISTINCT step)) AS steps
  FROM _compared_steps
  GROUP BY stage
)
SELECT *, computing_us - avg(computing_us) OVER () AS excess_us,
  row_number() OVER (ORDER BY computing_us DESC, stage) AS heaviness,
  row_number() OVER (ORDER BY computing_us, stage DESC) AS lightness
FROM stages
