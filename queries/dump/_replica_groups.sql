-- The members of each set of ranks that may be replicas: the dump's groups, all ranks, and those that hold one matrix alike,
-- since DDP's own all-reduce is not recorded.
--
-- `is_whole`: it is a recorded group with every member dumped. `sums_gradients`: it all-reduces tensors shaped like most of its matrices.
--
-- @columns grouping TEXT, rank BIGINT, is_whole BOOLEAN, sums_gradients BOOLEAN
WITH
matrices AS (SELECT * FROM _replica_parameters WHERE is_telling AND is_first),
calls AS (
  SELECT DISTINCT rank, coalesce(group_id, 'world') AS grouping, coalesce(group_size, CASE WHEN group_id IS NULL THEN w.ranks END) AS members,
    CASE WHEN operation = 'all_reduce' THEN concat('[', split_part(split_part(sent, ':', 1), '[', 2)) END AS shape
  FROM (SELECT max(world_size) AS ranks FROM _dump_calls) w CROSS JOIN _dump_calls WHERE tag IS NULL
),
recorded AS (
  SELECT g.grouping, g.rank, g.members, avg(CAST(c.shape IS NOT NULL AS INT)) > $replica_share AS sums_gradients
  FROM (SELECT DISTINCT grouping, rank, members FROM calls) g
  JOIN (SELECT DISTINCT rank, shape FROM matrices) m ON m.rank = g.rank
  LEFT JOIN calls c ON c.grouping = g.grouping AND c.rank = g.rank AND c.shape = m.shape
  GROUP BY g.grouping, g.rank, g.members
),
alike AS (
  SELECT DISTINCT array_sort(array_agg(DISTINCT rank)) AS ranks FROM matrices GROUP BY parameter, figures, CASE WHEN mean IS NULL THEN md5 END
  UNION
  SELECT array_sort(array_agg(DISTINCT rank)) FROM matrices
)
SELECT
  grouping, rank, (count(*) OVER (PARTITION BY grouping) = members) IS TRUE AS is_whole,
  bool_and(sums_gradients) OVER (PARTITION BY grouping) AS sums_gradients
FROM recorded
UNION ALL
SELECT concat('alike ', number), unnest(ranks), false, false FROM (SELECT ranks, row_number() OVER () AS number FROM alike WHERE cardinality(ranks) > 1)
