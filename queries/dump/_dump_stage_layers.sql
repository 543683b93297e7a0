-- The layers of each `ParallelTransformer`, and the number of its first one on that rank.
--
-- @columns rank BIGINT, path TEXT, layer BIGINT, first BIGINT
WITH modules AS (SELECT DISTINCT rank, name AS path, class FROM _dump_scopes WHERE kind = 'module')
SELECT stage.rank, stage.path, child.layer, min(child.layer) OVER (PARTITION BY stage.rank, stage.path) AS first
FROM modules stage
JOIN (
  SELECT rank, regexp_replace(path, '\.?layers\.[0-9]+$', '') AS owner, TRY_CAST(split_part(path, '.', -1) AS BIGINT) AS layer
  FROM modules WHERE regexp_like(path, '(^|\.)layers\.[0-9]+$')
) child ON child.rank = stage.rank AND child.owner = stage.path
WHERE stage.class = 'ParallelTransformer'
