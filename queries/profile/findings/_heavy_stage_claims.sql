-- Stages that compute more than the mean of the stages.
--
-- @into _claims
-- The text gives each stage's middle rank, so that it agrees with the table of evidence.
WITH times AS (
  SELECT stage, median(computing_us) AS middle_us
  FROM (SELECT stage, sum(computing_us) / count(DISTINCT mark) AS computing_us FROM _compared_steps GROUP BY stage, rank)
  GROUP BY stage
),
heavy AS (
  SELECT array_sort(flatten(array_agg(ranks))) AS ranks, array_sort(array_distinct(flatten(array_agg(l.steps)))) AS steps,
    array_agg(l.stage) AS stages, max(excess_us) AS excess_us, max(middle_us) AS computing_us
  FROM _step_time CROSS JOIN _stage_loads l JOIN times t ON t.stage = l.stage
  WHERE excess_us >= min_cost_us
  HAVING count(*) > 0
)
SELECT 'stage' AS scope, h.ranks, 'compute' AS cause, 'stage_imbalance' AS reason, r.culprit, h.steps, h.excess_us,
  CASE WHEN stages_are_given OR pipelines_are_whole THEN 0 WHEN is_guessed THEN 1 ELSE 3 END AS doubts, 'stage_imbalance' AS topic, r.rank AS worst,
  say('found.heavy_stage', ranks => h.ranks) AS headline,
  concat_ws(' ', say('evidence.heavy_stage', stages, ms => round(computing_us / 1e3, 1), lightest_ms => round(lightest_us / 1e3, 1)), nullif(r.detail, '')) AS evidence
FROM _capture CROSS JOIN heavy h
CROSS JOIN (SELECT min(middle_us) AS lightest_us FROM times) CROSS JOIN (SELECT bool_or(is_guessed) AS is_guessed FROM _stages)
LEFT JOIN _reasons r ON r.scope = 'stage'
