-- Calls and time per step of each op type and shape, on each rank whose compute is looked into and on its first peer that has them.
-- They come from the kernels, else from the totals. Those that fall short of the rank's compute time were cut off.
--
-- @columns scope TEXT, part TEXT, rank BIGINT, peer BIGINT, excess_us DOUBLE, has_shapes BOOLEAN, op_type TEXT, shapes TEXT,
--   own_calls DOUBLE, own_us DOUBLE, peer_calls DOUBLE, peer_us DOUBLE
WITH modelled AS (
  SELECT rank, track FROM _model WHERE rank IN (SELECT unnest([rank, peer]) FROM _candidates WHERE part <> 'host') AND has_kernels
),
ops AS (
  SELECT k.rank, w.round AS step, w.op_type AS op_type, nullif(w.shapes, '') AS shapes, w.calls AS calls, w.total_us AS total_us
  FROM (SELECT rank, unnest(work_of(track)) AS w FROM modelled) k JOIN _referred_steps s ON s.rank = k.rank AND s.step = k.w['round']
  UNION ALL
  SELECT o.rank, NULL AS step, op_type, NULL AS shapes, count * o.share, total_us * o.share
  FROM _op_totals o LEFT JOIN _fused_ops f ON f.rank = o.rank
  WHERE o.rank IN (SELECT unnest([rank, peer]) FROM _candidates WHERE part <> 'host' EXCEPT SELECT rank FROM _model WHERE has_kernels)
    AND op_type !~ $carrier_ops AND array_has(f.fused_ops, op_type) IS NOT TRUE
),
covered AS (
  SELECT o.rank, max(steps) AS steps, count(step) > 0 AS has_steps, count(shapes) > 0 AS has_shapes
  FROM ops o JOIN (SELECT rank, count(DISTINCT mark) AS steps, sum(computing_us) AS computing_us FROM _referred_steps GROUP BY rank) c ON c.rank = o.rank
  GROUP BY o.rank
  HAVING sum(total_us) >= $whole_share * max(computing_us)
),
pairs AS (
  SELECT c.*, own.has_shapes AND other.has_shapes AS has_shapes,
    CASE WHEN c.step IS NULL THEN own.steps ELSE 1 END AS own_steps, CASE WHEN c.step IS NULL THEN other.steps ELSE 1 END AS peer_steps,
    row_number() OVER (PARTITION BY c.scope, c.part, CASE c.scope WHEN 'rank' THEN c.rank END
      ORDER BY own.has_shapes AND other.has_shapes DESC, c.place) AS choice
  FROM _candidates c JOIN covered own ON own.rank = c.rank JOIN covered other ON other.rank = c.peer
  WHERE c.part <> 'host' AND (c.step IS NULL OR own.has_steps AND other.has_steps)
)
SELECT p.scope, p.part, p.rank, p.peer, p.excess_us, p.has_shapes, o.op_type, CASE WHEN p.has_shapes THEN o.shapes END AS shapes,
  sum(CASE WHEN o.rank = p.rank THEN CAST(o.calls AS DOUBLE) / p.own_steps ELSE 0 END) AS own_calls,
  sum(CASE WHEN o.rank = p.rank THEN o.total_us / p.own_steps ELSE 0 END) AS own_us,
  sum(CASE WHEN o.rank = p.peer THEN CAST(o.calls AS DOUBLE) / p.peer_steps ELSE 0 END) AS peer_calls,
  sum(CASE WHEN o.rank = p.peer THEN o.total_us / p.peer_steps ELSE 0 END) AS peer_us
FROM pairs p JOIN ops o ON o.rank IN (p.rank, p.peer) AND (p.step IS NULL OR o.step = p.step)
WHERE choice = 1
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
