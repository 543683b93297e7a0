-- For each rank and kind of module, the lowest rank of those that should hold the same parameters.
--
-- Shards of one weight are independent draws, so their means lie far apart. Replicas' means lie close, even after they have parted.
-- Among replicas, experts are shards: a kind of module that is apart wherever it occurs.
--
-- @columns rank BIGINT, kind TEXT, lowest BIGINT
WITH
held AS (
  SELECT
    g.*, p.parameter, p.kind, p.mean, p.spread, concat(p.figures, CASE WHEN p.mean IS NULL THEN p.md5 END) AS figures,
    count(*) OVER (PARTITION BY g.grouping, p.parameter, p.figures, CASE WHEN p.mean IS NULL THEN p.md5 END) AS alike
  FROM _replica_groups g JOIN _replica_parameters p ON p.rank = g.rank AND p.is_first AND p.is_telling
),
matrices AS (
  SELECT
    grouping, sums_gradients, kind, max(alike) = count(*) OR (is_whole AND 2 * max(alike) > count(*)) AS is_equal,
    max(mean) - min(mean) < $replica_distance * max(spread) AS is_near
  FROM held GROUP BY grouping, is_whole, sums_gradients, parameter, kind HAVING count(*) > 1
),
kinds AS (
  SELECT grouping, sums_gradients, kind, count(*) AS matrices, NOT bool_or(is_equal) AND 2 * count(*) FILTER (WHERE is_near) <= count(*) AS is_apart
  FROM matrices GROUP BY grouping, sums_gradients, kind
),
judged AS (
  SELECT
    *, avg(CAST(NOT is_apart AS INT)) OVER (PARTITION BY grouping) > $replica_share AS is_alike,
    is_apart AND sum(CASE WHEN is_apart THEN matrices END) OVER (PARTITION BY grouping) > 1 AS may_be_sharded
  FROM kinds
),
members AS (
  SELECT g.rank, p.kind, min(g.rank) OVER (PARTITION BY g.grouping, p.kind) AS first
  FROM _replica_groups g
  LEFT SEMI JOIN judged j ON j.grouping = g.grouping AND (j.is_alike OR j.sums_gradients)
  JOIN (SELECT DISTINCT rank, kind FROM _replica_parameters) p ON p.rank = g.rank
  LEFT ANTI JOIN judged s ON s.grouping = g.grouping AND s.kind = p.kind AND s.is_alike AND s.may_be_sharded
)
SELECT DISTINCT rank, kind, lowest FROM (SELECT rank, kind, component(rank, first) OVER (PARTITION BY kind) AS lowest FROM members)
