-- One row on how much of the job was captured.
--
-- @columns ranks BIGINT, listed_ranks BIGINT, steps BIGINT, job_ranks BIGINT, has_pipeline BOOLEAN, has_links BOOLEAN, retries BIGINT,
--   ranks_with_calls BIGINT, size_is_known BOOLEAN, stages_are_given BOOLEAN, pipelines_are_whole BOOLEAN, is_whole BOOLEAN,
--   can_replay BOOLEAN
WITH listed AS (
  SELECT count(*) AS listed_ranks, count(stage) AS ranks_with_stage, max(rank) AS highest_rank, max(world_size) AS world_size
  FROM _ranks
),
stepped AS (
  SELECT count(DISTINCT rank) AS ranks, count(DISTINCT step) AS steps, count(*) AS rank_steps, sum(communication_us) AS communication_us
  FROM _steps
),
grouped AS (
  SELECT max(size) AS largest_group, max(highest_rank) AS highest_member FROM _groups
),
called AS (
  SELECT count(DISTINCT rank) AS ranks_with_calls, coalesce(bool_or(is_p2p), false) AS has_pipeline,
    sum(duration_us) AS calls_us, count(link_bytes) > 0 AS has_links, coalesce(sum(retries), 0) AS retries,
    sum(unmatched) FILTER (WHERE is_p2p) <= 0.1 * sum(calls) FILTER (WHERE is_p2p) AS pipeline_is_matched,
    coalesce(sum(unmatched) FILTER (WHERE is_p2p), 0) AS unmatched_sends
  FROM _call_totals
),
job AS (
  SELECT *, greatest(world_size, highest_rank + 1, largest_group, highest_member + 1) AS job_ranks
  FROM listed CROSS JOIN stepped CROSS JOIN grouped CROSS JOIN called
)
SELECT ranks, listed_ranks, steps, job_ranks, has_pipeline, has_links, retries, ranks_with_calls,
  world_size IS NOT NULL OR has_links AS size_is_known,
  ranks_with_stage > 0 AND ranks_with_stage >= ranks AS stages_are_given,
  coalesce(pipeline_is_matched, false) AND ranks_with_calls >= job_ranks AS pipelines_are_whole,
  ranks_with_calls >= job_ranks AND ranks >= job_ranks AND rank_steps >= ranks * steps AND unmatched_sends = 0 AS is_whole,
  -- A replay needs calls that account for the time booked as communication.
  coalesce(calls_us >= 0.9 * communication_us, false) AS can_replay
FROM job
