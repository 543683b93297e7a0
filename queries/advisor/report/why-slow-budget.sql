-- The mean step over all ranks, by part and by what is in each. The rows add up to the step.
--
-- @column part        TEXT   `compute`, `transfer`, `peer_wait`, `pipeline_wait` or `host`.
-- @column detail      TEXT   The class of op, the parallel role, or the cause of waiting for the host; NULL where that is not on record.
-- @column ms_per_step DOUBLE Its time.
-- @column share       DOUBLE The same, as a share of the step.
WITH ops AS (
  SELECT rank, name, is_cube, exposed_us AS us FROM _shares WHERE NOT is_call
  UNION ALL
  SELECT rank, op_type, core_type IN ('AI_CORE', 'MIX_AIC'), total_us FROM _op_totals WHERE rank IN (SELECT rank FROM _samples WHERE is_coarse) AND op_type !~ $carrier_ops
),
details AS (
  SELECT rank, 'compute' AS part, CASE WHEN name ~* $attention_ops THEN 'attention' WHEN name ~* $conv_ops THEN 'convolution' WHEN name ~* $matmul_ops THEN 'matmul'
    WHEN name ~ $layout_ops THEN 'cast_or_layout' WHEN name ~* $piecewise_optimizer_ops OR name ~* 'adam|^apply' THEN 'optimizer' WHEN name ~* $norm_ops THEN 'norm'
    WHEN is_cube THEN 'other' ELSE 'vector' END AS detail, us
  FROM ops
  UNION ALL
  SELECT rank, 'transfer', role, exposed_us FROM _transfers
  UNION ALL
  SELECT rank, 'host', nullif(cause, 'unknown'), us FROM _host_causes(for_verdict => false)
),
shares AS (
  SELECT rank, part, detail, sum(us) / sum(sum(us)) OVER (PARTITION BY rank, part) AS share FROM details WHERE us > 0 GROUP BY rank, part, detail
),
parts AS (
  SELECT sample, place, part, sum([compute_us, transfer_us, peer_wait_us, pipeline_wait_us, host_us][place]) AS us
  FROM _rank_budgets JOIN _stand_ins USING (rank)
  CROSS JOIN (VALUES (1, 'compute'), (2, 'transfer'), (3, 'peer_wait'), (4, 'pipeline_wait'), (5, 'host')) AS parts(place, part)
  GROUP BY sample, place, part
),
means AS (
  SELECT place, p.part, detail, sum(us * coalesce(share, 1)) / max(ranks) AS us, max(step_us) AS step_us
  FROM parts p LEFT JOIN shares s ON s.rank = p.sample AND s.part = p.part CROSS JOIN (SELECT ranks, step_us FROM _mean_step)
  GROUP BY place, p.part, detail
),
-- Two or more small details of a part are one row.
folded AS (
  SELECT place, part, CASE WHEN is_small AND smalls > 1 THEN 'other' ELSE detail END AS detail, sum(us) AS us, max(step_us) AS step_us
  FROM (SELECT *, count(CASE WHEN is_small THEN 1 END) OVER (PARTITION BY part) AS smalls FROM (SELECT *, us < $min_saving * step_us AS is_small FROM means WHERE us > 0))
  GROUP BY 1, 2, 3
)
SELECT part, detail, round(us / 1e3, 3) AS ms_per_step, round(us / step_us, 4) AS share FROM folded WHERE us >= 1 ORDER BY place, us DESC, detail
