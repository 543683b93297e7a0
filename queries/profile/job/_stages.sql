-- Each rank's peers: its pipeline stage, from the metadata or a cluster summary, else from its send and receive
-- partners, else from what it runs. Partners that all run the same are a ring, and no pipeline.
--
-- @columns rank BIGINT, host TEXT, host_name TEXT, stage BIGINT, is_guessed BOOLEAN
WITH partners AS (
  SELECT rank, last_rank FROM _calls WHERE is_p2p GROUP BY rank, last_rank
),
pipelines AS (
  SELECT DISTINCT rank, component(rank, last_rank) OVER () AS pipeline FROM partners
),
-- Along a pipeline, ranks rise.
along AS (
  SELECT rank, CAST(row_number() OVER (PARTITION BY pipeline ORDER BY rank) AS BIGINT) - 1 AS stage FROM pipelines
),
classes AS (
  SELECT rank, min(rank) OVER (PARTITION BY signature) AS first_rank, count(*) OVER (PARTITION BY signature) AS size,
    count(program) OVER () = count(*) OVER () AND min(program) OVER () = max(program) OVER () AS is_ring
  FROM _stage_signatures
),
alike AS (
  SELECT rank, CAST(dense_rank() OVER (ORDER BY first_rank) AS BIGINT) - 1 AS stage, is_ring,
    min(size) OVER () = max(size) OVER () AS are_even
  FROM classes
)
SELECT r.rank, r.host, r.host_name,
  coalesce(CASE
    WHEN stages_are_given THEN r.stage
    WHEN has_pipeline AND is_ring THEN 0
    WHEN pipelines_are_whole THEN along.stage
    -- With no calls to show a pipeline, only classes of one size are taken for stages.
    WHEN has_pipeline OR are_even THEN alike.stage
  END, 0) AS stage,
  alike.rank IS NOT NULL AND has_pipeline AND NOT pipelines_are_whole AS is_guessed
FROM _capture CROSS JOIN _ranks r
LEFT JOIN along ON along.rank = r.rank
LEFT JOIN alike ON alike.rank = r.rank
