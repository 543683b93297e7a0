-- The tensor dimension that marks a rank's extra work, such as a vocabulary size: of those that its peer hardly uses,
-- the one whose kernels add the most time.
--
-- @columns scope TEXT, rank BIGINT, dimension TEXT, extra_us DOUBLE
WITH exploded AS (
  SELECT scope, rank, own_us, peer_us,
    unnest(array_distinct(string_to_array(replace(input_shapes, ';', ','), ','))) AS dimension
  FROM _shape_changes
  WHERE input_shapes IS NOT NULL
),
dimensions AS (
  SELECT scope, rank, dimension, sum(own_us - peer_us) AS extra_us
  FROM exploded
  WHERE TRY_CAST(dimension AS BIGINT) > 1
  GROUP BY scope, rank, dimension
  HAVING sum(peer_us) < 0.25 * sum(own_us)
)
SELECT scope, rank, first_value(dimension ORDER BY round(extra_us, 3) DESC, dimension) AS dimension, max(extra_us) AS extra_us
FROM dimensions
GROUP BY scope, rank
