-- Which step and rank of the baseline each one here is compared with. Either side is NULL where the other has no match.
--
-- Two runs of a single step are compared whatever its number is, and so are two runs of a single rank.
--
-- @columns step BIGINT, rank BIGINT, baseline_step BIGINT, baseline_rank BIGINT, has_tensors BOOLEAN, has_modules BOOLEAN
WITH
sizes AS (
  SELECT here.steps = 1 AND there.steps = 1 AS one_step, here.ranks = 1 AND there.ranks = 1 AS one_rank
  FROM (SELECT count(DISTINCT step) AS steps, count(DISTINCT rank) AS ranks FROM _dump_files) here
  CROSS JOIN (SELECT count(DISTINCT step) AS steps, count(DISTINCT rank) AS ranks FROM baseline._dump_files) there
),
here AS (
  SELECT *, CASE WHEN one_step THEN 0 ELSE step END AS step_key, CASE WHEN one_rank THEN 0 ELSE rank END AS rank_key
  FROM sizes CROSS JOIN _dump_files
),
there AS (
  SELECT *, CASE WHEN one_step THEN 0 ELSE step END AS step_key, CASE WHEN one_rank THEN 0 ELSE rank END AS rank_key
  FROM sizes CROSS JOIN baseline._dump_files
)
SELECT
  here.step, here.rank, there.step AS baseline_step, there.rank AS baseline_rank,
  here.task = 'tensor' OR there.task = 'tensor' AS has_tensors,
  (here.level IS DISTINCT FROM 'L1') AND (there.level IS DISTINCT FROM 'L1') AS has_modules
FROM here FULL JOIN there ON here.step_key = there.step_key AND here.rank_key = there.rank_key
