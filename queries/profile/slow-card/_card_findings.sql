-- Slow cards, one row for each cause and reason.
--
-- @columns scope TEXT, ranks BIGINT[], cause TEXT, reason TEXT, culprit TEXT, steps BIGINT[], lost_us DOUBLE, confidence TEXT,
--   evidence TEXT, topic TEXT, worst BIGINT
WITH members AS (
  SELECT c.*, g.host, g.host_name, g.is_guessed,
    count(*) OVER (PARTITION BY c.fix, g.host) = h.ranks AND h.ranks > 1 AND h.hosts > 1 AS fills_host,
    row_number() OVER (PARTITION BY c.fix ORDER BY round(c.excess_us) DESC, c.rank) AS place
  FROM _slow_cards c
  JOIN _stages g ON g.rank = c.rank
  LEFT JOIN (SELECT host, count(*) AS ranks, count(*) OVER () AS hosts FROM _stages WHERE host IS NOT NULL GROUP BY host) h ON h.host = g.host
),
grouped AS (
  SELECT fix, cause, reason, array_sort(array_agg(rank)) AS ranks, array_sort(array_distinct(flatten(array_agg(steps)))) AS steps,
    count(*) AS cards, min(cardinality(steps)) AS fewest_steps, bool_or(is_guessed) AS is_guessed, bool_or(is_waited_for) AS is_waited_for,
    CASE WHEN bool_and(coalesce(fills_host, false)) AND count(DISTINCT host) = 1 THEN max(coalesce(host_name, host)) END AS host,
    max(rank) FILTER (WHERE place = 1) AS worst, max(other_us) FILTER (WHERE place = 1) AS other_us,
    first_value(culprit ORDER BY detail IS NULL, place) AS culprit,
    first_value(filler ORDER BY detail IS NULL, place) AS filler,
    first_value(detail ORDER BY detail IS NULL, place) AS detail
  FROM members
  GROUP BY fix, cause, reason
),
figures AS (
  SELECT rank, cause, avg(own_us) AS own_us, avg(peer_us) AS peer_us FROM _slow_steps GROUP BY rank, cause
),
crowds AS (
  SELECT cause, count(DISTINCT rank) AS slow_ranks FROM _slow_steps GROUP BY cause
),
priced AS (
  SELECT g.*, f.own_us, f.peer_us, p.lost_us, p.saved_alone_us, p.steps AS all_steps, slow_ranks, min_cost_us,
    -- With nothing to show a pipeline, a block of ranks that computes for longer may be one of its stages.
    g.cause = 'compute' AND reason <> 'degraded_hardware' AND NOT stages_are_given AND ranks_with_calls = 0 AND cards > 1
      AND g.ranks[-1] - g.ranks[1] = cards - 1 AND g.ranks[1] % cards = 0 AND job_ranks % cards = 0 AS may_be_stage
  FROM _step_time CROSS JOIN _capture CROSS JOIN grouped g
  JOIN _prices p ON p.fix = g.fix
  JOIN figures f ON f.rank = g.worst AND f.cause = g.cause
  JOIN crowds ON crowds.cause = g.cause
  WHERE p.lost_us >= min_cost_us
),
doubted AS (
  SELECT *, CAST(reason = 'undetermined' AS BIGINT)
    -- One or two slow steps do not show that slowness stays. Under five steps, chance can make one of several slow ranks look persistent.
    + CAST(fewest_steps = 1 OR fewest_steps = 2 AND all_steps > 2 OR all_steps < 5 AND slow_ranks > cards AS BIGINT)
    + CAST(all_steps < 5 AND lost_us < 2 * min_cost_us AS BIGINT)
    + 2 * CAST(is_guessed AS BIGINT) + 3 * CAST(NOT is_waited_for OR may_be_stage AS BIGINT) AS doubts
  FROM priced
)
SELECT 'rank' AS scope, ranks, cause, reason, coalesce(host, culprit) AS culprit, steps, lost_us,
  CASE WHEN doubts = 0 THEN 'high' WHEN doubts <= 2 THEN 'medium' ELSE 'low' END AS confidence,
  concat_ws(' ',
    CASE WHEN host IS NOT NULL THEN fill(localized($lang, 'These are all the captured cards of host {1}.', '这些卡是主机 {1} 上采集到的全部卡。'), host) END,
    fill(CASE cause
      WHEN 'compute' THEN localized($lang,
        'Rank {1}{2} computes for {3} ms against {4} ms for its peers{5}.',
        '卡 {1}{2}计算耗时 {3} ms，同类卡为 {4} ms{5}。')
      ELSE localized($lang,
        'Rank {1}{2} waits for its host for {3} ms against {4} ms for its peers{5}.',
        '卡 {1}{2}等待 Host 下发 {3} ms，同类卡为 {4} ms{5}。') END,
      worst, CASE WHEN cards > 1 THEN localized($lang, ', the worst card,', '（最慢）') ELSE localized($lang, '', ' ') END,
      ms(own_us), ms(peer_us),
      CASE WHEN all_steps = 1 THEN '' ELSE fill(localized($lang, ', in {1} of {2} steps', '（{2} 步中有 {1} 步）'), cardinality(steps), all_steps) END),
    detail,
    CASE WHEN other_us >= min_cost_us THEN fill(CASE cause
      WHEN 'compute' THEN localized($lang,
        'It also waits for its host for {1} ms a step more, which the cost includes.', '它每步还多等待 Host {1} ms，已计入损失。')
      ELSE localized($lang, 'It also computes for {1} ms a step more, which the cost includes.', '它每步的计算还多 {1} ms，已计入损失。') END,
      ms(other_us)) END,
    CASE WHEN saved_alone_us < 0.8 * lost_us THEN fill(localized($lang,
      'Another fault hides this one: fixed alone, it saves {1} ms.', '另有故障掩盖了它：单独修复只能节省 {1} ms。'), ms(saved_alone_us)) END,
    CASE WHEN NOT is_waited_for THEN localized($lang,
      'Its peers do not wait longer than it does, so it may not hold up the job.', '同类卡的等待时间并不更长，它未必拖慢了整个任务。') END
  ) AS evidence,
  CASE WHEN may_be_stage THEN 'maybe_stage' WHEN host IS NOT NULL THEN 'whole_host'
    ELSE coalesce(filler, nullif(reason, 'undetermined'), cause) END AS topic, worst
FROM doubted
