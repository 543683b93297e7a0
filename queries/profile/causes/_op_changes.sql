-- Each op type's extra time per step, split into more calls, the same shapes done slower, and other shapes.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, has_shapes BOOLEAN, op_type TEXT, own_calls DOUBLE, own_us DOUBLE, peer_calls DOUBLE,
--   peer_us DOUBLE, slower_us DOUBLE, shared_us DOUBLE, shared_calls DOUBLE, extra_us DOUBLE, more_calls_us DOUBLE, other_shapes_us DOUBLE,
--   place UInt64
WITH types AS (
  SELECT scope, rank, peer, has_shapes, op_type, sum(own_calls) AS own_calls, sum(own_us) AS own_us,
    sum(peer_calls) AS peer_calls, sum(peer_us) AS peer_us,
    coalesce(sum(own_us - own_calls * peer_us / nullif(peer_calls, 0)), 0) AS slower_us,
    sum(CASE WHEN peer_calls > 0 THEN own_us ELSE 0 END) AS shared_us,
    sum(CASE WHEN peer_calls > 0 THEN own_calls ELSE 0 END) AS shared_calls
  FROM _shape_changes
  GROUP BY scope, rank, peer, has_shapes, op_type
),
split AS (
  SELECT *, own_us - peer_us AS extra_us,
    CASE WHEN own_calls > peer_calls THEN (own_calls - peer_calls) * (own_us - slower_us) / own_calls
      ELSE (own_calls - peer_calls) * peer_us / nullif(peer_calls, 0) END AS more_calls_us
  FROM types
)
SELECT *, extra_us - more_calls_us - slower_us AS other_shapes_us,
  row_number() OVER (PARTITION BY scope, rank ORDER BY round(extra_us, 3) DESC, op_type) AS place
FROM split
