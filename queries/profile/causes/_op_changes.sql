-- Each op type's extra time per step, split into more calls, the same shapes done slower, and other shapes.
--
-- @columns scope TEXT, part TEXT, rank BIGINT, peer BIGINT, excess_us DOUBLE, has_shapes BOOLEAN, op_type TEXT, own_calls DOUBLE,
--   own_us DOUBLE, peer_calls DOUBLE, peer_us DOUBLE, slower_us DOUBLE, extra_us DOUBLE, more_calls_us DOUBLE
WITH types AS (
  SELECT scope, part, rank, peer, excess_us, has_shapes, op_type, sum(own_calls) AS own_calls, sum(own_us) AS own_us,
    sum(peer_calls) AS peer_calls, sum(peer_us) AS peer_us, coalesce(sum(own_us - own_calls * peer_us / nullif(peer_calls, 0)), 0) AS slower_us
  FROM _shape_changes
  GROUP BY scope, part, rank, peer, excess_us, has_shapes, op_type
)
SELECT *, own_us - peer_us AS extra_us,
  CASE WHEN own_calls > peer_calls THEN (own_calls - peer_calls) * (own_us - slower_us) / own_calls
    ELSE (own_calls - peer_calls) * peer_us / nullif(peer_calls, 0) END AS more_calls_us
FROM types
