-- Work that is spread unevenly: a heavy or slow stage, and slowness that moves.
--
-- @columns scope TEXT, ranks BIGINT[], cause TEXT, reason TEXT, culprit TEXT, steps BIGINT[], lost_us DOUBLE, confidence TEXT,
--   evidence TEXT, topic TEXT, worst BIGINT
WITH heavy AS (
  SELECT array_sort(flatten(array_agg(ranks))) AS ranks, array_sort(array_distinct(flatten(array_agg(l.steps)))) AS steps,
    array_agg(stage) AS stages, max(excess_us) AS lost_us, max(computing_us) AS computing_us
  FROM _step_time CROSS JOIN _stage_loads l
  WHERE excess_us >= min_cost_us
),
stages AS (
  SELECT min(computing_us) AS lightest_us FROM _stage_loads
),
guessed AS (
  SELECT bool_or(is_guessed) AS is_guessed FROM _stages
)
SELECT 'stage' AS scope, h.ranks, 'compute' AS cause, 'stage_imbalance' AS reason, r.culprit, h.steps, h.lost_us,
  CASE WHEN stages_are_given OR pipelines_are_whole THEN 'high' WHEN is_guessed THEN 'medium' ELSE 'low' END AS confidence,
  concat_ws(' ', fill(localized($lang,
    'Pipeline stage {1} computes for {2} ms a step, and the lightest stage for {3} ms.',
    '流水线 stage {1} 每步计算 {2} ms，最轻的 stage 为 {3} ms。'), rank_list(h.stages), ms(h.computing_us), ms(lightest_us)),
    nullif(r.detail, '')) AS evidence,
  'stage_imbalance' AS topic, r.rank AS worst
FROM _capture CROSS JOIN guessed CROSS JOIN stages CROSS JOIN heavy h LEFT JOIN _reasons r ON r.scope = 'stage'
WHERE h.lost_us IS NOT NULL AND r.reason IS DISTINCT FROM 'degraded_hardware'
UNION ALL
SELECT 'rank', l.ranks, 'compute', r.reason, r.culprit, l.steps, l.computing_us - lightest_us, 'medium',
  concat_ws(' ', fill(localized($lang,
    'These are all the captured cards of pipeline stage {1}. They compute for {2} ms a step, and the lightest stage for {3} ms.',
    '这些卡是流水线 stage {1} 中采集到的全部卡，每步计算 {2} ms，最轻的 stage 为 {3} ms。'), l.stage, ms(l.computing_us), ms(lightest_us)), r.detail),
  r.reason AS topic, r.rank
FROM stages CROSS JOIN _stage_loads l JOIN _reasons r ON r.scope = 'stage' AND r.reason = 'degraded_hardware'
WHERE l.heaviness = 1
UNION ALL
SELECT 'cluster', CAST([] AS BIGINT[]), m.cause, coalesce(r.reason, 'undetermined'), r.culprit, m.steps, coalesce(p.lost_us, m.lost_us),
  CASE WHEN doubtful_ranks IS NOT NULL THEN 'low' WHEN t.steps >= 5 THEN 'high' ELSE 'medium' END,
  concat_ws(' ', fill(localized($lang,
    '{1} different ranks are the slowest in {2} steps. The worst is rank {3} in step {4}, by {5} ms.',
    '{2} 步中最慢的是 {1} 张不同的卡。最严重的是第 {4} 步的卡 {3}，慢 {5} ms。'),
    slowest_ranks, cardinality(m.steps), m.rank, m.step, ms(m.excess_us)), r.detail,
    CASE WHEN doubtful_ranks IS NOT NULL THEN fill(localized($lang,
      'Most of the loss is on rank{1s} {1}, which may be chance.', '大部分损失来自卡 {1}，但这可能是偶然。'), doubtful_ranks) END),
  CASE WHEN doubtful_ranks IS NOT NULL THEN 'more_steps' WHEN r.reason = 'degraded_hardware' THEN 'moving_hardware'
    WHEN m.cause = 'compute' THEN 'moving_compute' ELSE coalesce(r.filler, 'moving_host') END, m.rank
FROM _step_time t CROSS JOIN _moving m
LEFT JOIN _reasons r ON r.scope = 'cluster' AND r.cause = m.cause
LEFT JOIN _shared_prices p ON p.cause = m.cause
WHERE coalesce(p.lost_us, m.lost_us) >= min_cost_us
