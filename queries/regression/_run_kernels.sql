-- One run's kernels and calls on each rank, by figure, over the whole capture. A rank without kernels has its totals, and no shapes.
--
-- @columns rank BIGINT, figure TEXT, is_call BOOLEAN, name TEXT, shapes TEXT, calls DOUBLE, total_us DOUBLE
SELECT rank, CASE s.phase WHEN 'train' THEN 'step' ELSE s.phase END AS figure, s.is_call AS is_call, s.name AS name,
  CASE WHEN NOT s.is_call THEN nullif(rtrim(s.detail, ';'), '') END AS shapes, CAST(s.calls AS DOUBLE) AS calls, s.exposed_us AS total_us
FROM (SELECT rank, unnest(shares_of(track)) AS s FROM _model)
WHERE s.is_call OR rank IN (SELECT rank FROM _rank_budgets WHERE NOT is_coarse)
UNION ALL
SELECT rank, 'step', false, op_type, NULL AS shapes, count * share, total_us * share FROM _op_totals
WHERE rank IN (SELECT rank FROM _rank_budgets WHERE is_coarse) AND share IS NOT NULL AND op_type !~ $carrier_ops
