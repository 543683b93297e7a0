-- Calls and time per step of each op type and shape, on a rank and on its peer.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, has_shapes BOOLEAN, op_type TEXT, input_shapes TEXT, own_calls DOUBLE, own_us DOUBLE,
--   peer_calls DOUBLE, peer_us DOUBLE
SELECT p.scope, p.rank, p.peer, p.has_shapes, o.op_type, CASE WHEN p.has_shapes THEN o.input_shapes END AS input_shapes,
  sum(CASE WHEN o.rank = p.rank THEN CAST(o.calls AS DOUBLE) / p.own_steps ELSE 0 END) AS own_calls,
  sum(CASE WHEN o.rank = p.rank THEN o.total_us / p.own_steps ELSE 0 END) AS own_us,
  sum(CASE WHEN o.rank = p.peer THEN CAST(o.calls AS DOUBLE) / p.peer_steps ELSE 0 END) AS peer_calls,
  sum(CASE WHEN o.rank = p.peer THEN o.total_us / p.peer_steps ELSE 0 END) AS peer_us
FROM _op_pairs p JOIN _drilled_ops o ON o.rank IN (p.rank, p.peer) AND (p.step IS NULL OR o.step = p.step)
GROUP BY 1, 2, 3, 4, 5, 6
