-- What is no single card's fault: a heavy or slow stage, a host-bound cluster, stalls of all ranks, and slowness that moves.
--
-- @param host_bound_share DOUBLE = 0.1 The cluster is host-bound when even its faster ranks wait for the host for this share of the step.
WITH heavy AS (
  SELECT array_sort(flatten(array_agg(ranks))) AS ranks, array_sort(array_distinct(flatten(array_agg(l.steps)))) AS steps,
    array_agg(stage) AS stages, max(excess_us) AS lost_us, max(computing_us) AS computing_us
  FROM _step_time CROSS JOIN _stage_loads l
  WHERE excess_us >= min_cost_us
),
stages AS (
  SELECT min(computing_us) AS lightest_us, avg(host_us) AS host_us, array_sort(array_distinct(flatten(array_agg(steps)))) AS steps
  FROM _stage_loads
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
SELECT 'cluster', CAST([] AS BIGINT[]), 'host_dispatch', 'host_gaps', NULL AS culprit, s.steps, lost_us / c.steps, 'high',
  fill(localized($lang,
    'Step{1s} {1} took up to {2} ms against the usual {3} ms, with the cards of every stage idle. The other findings leave that out.',
    '第 {1} 步耗时至多 {2} ms，通常为 {3} ms，所有 stage 的卡都在空等。其他结论不含这些 step。'), rank_list(s.steps), ms(longest_us), ms(usual_us)),
  'shared_stall', NULL
FROM _capture c CROSS JOIN _step_time CROSS JOIN (
  SELECT array_sort(array_agg(step)) AS steps, sum(step_us - usual_us) AS lost_us, max(step_us) AS longest_us, max(usual_us) AS usual_us
  FROM _shared_stalls) s
WHERE lost_us / c.steps >= min_cost_us
UNION ALL
SELECT 'cluster', CAST([] AS BIGINT[]), 'host_dispatch', 'undetermined', NULL AS culprit, s.steps, host_us,
  CASE WHEN host_us >= 2 * $host_bound_share * step_us THEN 'high' ELSE 'medium' END,
  fill(localized($lang,
    'Even the faster cards are idle for {1} ms a step, {2}% of it, waiting for their hosts. That is the most a fix could save; profiling itself adds to it.',
    '即使较快的卡每步也有 {1} ms（{2}%）空闲等待 Host。这是收益上限；性能采集本身也会增加该时间。'),
    ms(host_us), CAST(round(100 * host_us / step_us) AS BIGINT)),
  'host_bound', NULL
FROM _step_time CROSS JOIN stages s
WHERE host_us > $host_bound_share * step_us AND host_us >= min_cost_us
UNION ALL
SELECT 'cluster', CAST([] AS BIGINT[]), m.cause, coalesce(r.reason, 'undetermined'), r.culprit, m.steps, coalesce(p.lost_us, m.lost_us),
  CASE WHEN doubtful_rank IS NOT NULL THEN 'low' WHEN t.steps >= 5 THEN 'high' ELSE 'medium' END,
  concat_ws(' ', fill(localized($lang,
    '{1} different ranks are the slowest in {2} steps. The worst is rank {3} in step {4}, by {5} ms.',
    '{2} 步中最慢的是 {1} 张不同的卡。最严重的是第 {4} 步的卡 {3}，慢 {5} ms。'),
    slowest_ranks, cardinality(m.steps), m.rank, m.step, ms(m.excess_us)), r.detail,
    CASE WHEN doubtful_rank IS NOT NULL THEN fill(localized($lang,
      'Most of the loss is on rank {1}, which may be chance.', '大部分损失来自卡 {1}，但这可能是偶然。'), doubtful_rank) END),
  CASE WHEN doubtful_rank IS NOT NULL THEN 'more_steps' WHEN r.reason = 'degraded_hardware' THEN 'moving_hardware'
    WHEN m.cause = 'compute' THEN 'moving_compute' ELSE coalesce(r.filler, 'moving_host') END, m.rank
FROM _step_time t CROSS JOIN _moving m
LEFT JOIN _reasons r ON r.scope = 'cluster' AND r.cause = m.cause
LEFT JOIN _shared_prices p ON p.cause = m.cause
WHERE coalesce(p.lost_us, m.lost_us) >= min_cost_us
