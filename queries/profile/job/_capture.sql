-- One row on how much of the job was captured. It is an error if `--steps` leaves nothing.
--
-- @columns ranks BIGINT, listed_ranks BIGINT, steps BIGINT, job_ranks BIGINT, has_pipeline BOOLEAN, has_links BOOLEAN, retries BIGINT,
--   ranks_with_calls BIGINT, size_is_known BOOLEAN, stages_are_given BOOLEAN, pipelines_are_whole BOOLEAN, calls_are_whole BOOLEAN
WITH listed AS (
  SELECT count(*) AS listed_ranks, count(stage) AS ranks_with_stage, max(rank) AS highest_rank, max(world_size) AS world_size FROM _ranks
),
stepped AS (
  SELECT count(DISTINCT rank) AS ranks, count(DISTINCT step) AS steps, sum(coalesce(communication_us, waiting_us)) AS communication_us
  FROM _summaries
),
left_out AS (
  SELECT say(CASE WHEN count(step) > 0 THEN 'profile.no_such_step' END, steps => array_agg(DISTINCT step)) AS failure
  FROM all_steps.step_trace
  WHERE $is_narrowed AND rank IN (SELECT rank FROM _ranks WHERE (SELECT count(*) FROM _summaries) = 0)
),
called AS (
  SELECT count(DISTINCT rank) AS ranks_with_calls, coalesce(bool_or(is_p2p), false) AS has_pipeline,
    sum(duration_us) AS calls_us, count(link_bytes) > 0 AS has_links, coalesce(sum(retries), 0) AS retries,
    sum(unmatched) FILTER (WHERE is_p2p) <= $lone_sends * sum(calls) FILTER (WHERE is_p2p) AS pipeline_is_matched
  FROM _call_totals
),
job AS (
  SELECT *, greatest(world_size, highest_rank + 1, largest_group, highest_member + 1) AS job_ranks
  FROM listed CROSS JOIN stepped CROSS JOIN called CROSS JOIN left_out
  CROSS JOIN (SELECT max(size) AS largest_group, max(highest_rank) AS highest_member FROM _groups)
  WHERE fail_with(failure)
)
SELECT ranks, listed_ranks, steps, job_ranks, has_pipeline, has_links, retries, ranks_with_calls,
  world_size IS NOT NULL OR has_links AS size_is_known,
  ranks_with_stage > 0 AND ranks_with_stage >= ranks AS stages_are_given,
  coalesce(pipeline_is_matched, false) AND ranks_with_calls >= job_ranks AS pipelines_are_whole,
  coalesce(calls_us, 0) >= $whole_share * coalesce(communication_us, 0) AS calls_are_whole
FROM job
