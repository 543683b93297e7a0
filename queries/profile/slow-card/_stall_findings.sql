-- Waiting that is no single card's fault: for the hosts of one stage or of all, and in every all-to-all.
--
-- @param host_bound_share DOUBLE = 0.1 The cluster is host-bound when even its faster ranks wait for the host for this share of the step.
-- @columns scope TEXT, ranks BIGINT[], cause TEXT, reason TEXT, culprit TEXT, steps BIGINT[], lost_us DOUBLE, confidence TEXT,
--   evidence TEXT, topic TEXT, worst BIGINT
WITH usual AS (
  SELECT avg(l.host_us) AS host_us, array_sort(array_distinct(flatten(array_agg(l.steps)))) AS steps
  FROM _stage_loads l LEFT ANTI JOIN _stalled_stages s ON s.stage = l.stage
),
stalled AS (
  SELECT array_agg(s.stage) AS stages, array_sort(flatten(array_agg(l.ranks))) AS ranks, max(s.lost_us) AS lost_us,
    array_sort(array_distinct(flatten(array_agg(s.steps)))) AS steps, max(s.host_us) AS host_us, min(least_us) AS least_us
  FROM _stalled_stages s JOIN _stage_loads l ON l.stage = s.stage
),
stalls AS (
  SELECT array_sort(array_agg(step)) AS steps, sum(CASE WHEN is_set_aside THEN longer_us ELSE shared_us END) AS lost_us,
    max(shared_us) AS shared_us, rank_list(array_agg(step) FILTER (WHERE is_set_aside)) AS set_aside
  FROM _shared_stalls
),
-- A slow rank hardly waits, so what even the least waiting rank of a step waits is lost to a different peer each time.
exchanges AS (
  SELECT stage, sum(wait_us) AS wait_us, array_sort(array_agg(step)) AS steps
  FROM (
    SELECT stage, step, min(wait_us) AS wait_us
    FROM (
      SELECT s.stage, s.step, least(sum(c.wait_us), max(s.waiting_us)) AS wait_us
      FROM _call_totals c JOIN _compared_steps s ON s.rank = c.rank AND s.step = c.step
      WHERE c.kind LIKE 'alltoall%'
      GROUP BY s.stage, s.step, s.rank
    )
    GROUP BY stage, step
  )
  GROUP BY stage
  ORDER BY wait_us DESC, stage
  LIMIT 1
)
SELECT 'cluster' AS scope, CAST([] AS BIGINT[]) AS ranks, 'host_dispatch' AS cause, 'undetermined' AS reason, CAST(NULL AS TEXT) AS culprit,
  u.steps, host_us AS lost_us, CASE WHEN host_us >= 2 * $host_bound_share * step_us THEN 'high' ELSE 'medium' END AS confidence,
  fill(localized($lang,
    'Even the faster cards are idle for {1} ms a step, {2}% of it, waiting for their hosts. That is the most a fix could save; profiling itself adds to it.',
    '即使较快的卡每步也有 {1} ms（{2}%）空闲等待 Host。这是收益上限；性能采集本身也会增加该时间。'),
    ms(host_us), CAST(round(100 * host_us / step_us) AS BIGINT)) AS evidence,
  'host_bound' AS topic, CAST(NULL AS BIGINT) AS worst
FROM _step_time CROSS JOIN usual u
WHERE host_us > $host_bound_share * step_us AND host_us >= min_cost_us
UNION ALL
SELECT 'stage', ranks, 'host_dispatch', 'undetermined', NULL AS culprit, steps, lost_us, 'medium',
  fill(localized($lang,
    'The cards of pipeline stage{1s} {1} wait for their hosts for up to {2} ms in a step, and those of another stage for {3} ms.',
    '流水线 stage {1} 的卡每步等待 Host 至多 {2} ms，另一 stage 仅 {3} ms。'), rank_list(stages), ms(host_us), ms(least_us)),
  'stage_stall', NULL
FROM stalled
WHERE lost_us IS NOT NULL
UNION ALL
SELECT 'cluster', CAST([] AS BIGINT[]), 'host_dispatch', 'host_gaps', NULL AS culprit, s.steps, lost_us / c.steps, 'high',
  concat_ws(' ', fill(localized($lang,
    'In step{1s} {1} even the faster cards of every stage are idle for up to {2} ms longer than usual.',
    '在第 {1} 步，所有 stage 中较快的卡也比平时多空等至多 {2} ms。'), rank_list(s.steps), ms(shared_us)),
    CASE WHEN set_aside <> '' THEN fill(localized($lang, 'The other findings leave step{1s} {1} out.', '其他结论不含第 {1} 步。'), set_aside) END),
  'shared_stall', NULL
FROM _capture c CROSS JOIN _step_time CROSS JOIN stalls s
WHERE lost_us / c.steps >= min_cost_us
UNION ALL
SELECT 'cluster', CAST([] AS BIGINT[]), 'unknown', 'undetermined', NULL AS culprit, e.steps, wait_us / t.steps, 'medium',
  fill(localized($lang,
    'Every rank of stage {1} waits {2} ms a step or more in all-to-all calls, for a different peer from call to call.',
    'stage {1} 的每张卡每步都在 all-to-all 中等待至少 {2} ms，每次等的卡各不相同。'), stage, ms(wait_us / t.steps)),
  'uneven_experts', NULL
FROM _step_time t CROSS JOIN exchanges e
WHERE wait_us / t.steps >= 2 * min_cost_us
