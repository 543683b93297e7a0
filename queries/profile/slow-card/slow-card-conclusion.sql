-- The verdict on the cards, then a sentence on each other finding, and on what is certain but costs little.
--
-- @column text TEXT One sentence or two.
WITH found AS (
  SELECT count(*) FILTER (WHERE is_finding AND blames AND (cardinality(ranks) > 0 OR confidence <> 'low')) AS blames,
    bool_or(is_finding AND blames) AS may_be_outside, bool_or(is_finding AND topic = 'more_steps') AS has_doubts,
    bool_or(is_certain AND blames) AS has_cheap_card
  FROM _findings
),
verdict AS (
  SELECT say(CASE
    WHEN c.ranks = 0 THEN 'verdict.no_steps'
    WHEN are_two THEN 'verdict.two_runs'
    WHEN may_be_outside THEN 'verdict.maybe_outside'
    WHEN compared_ranks = 0 THEN 'verdict.no_peers'
    WHEN has_doubts THEN 'verdict.too_few_steps'
    WHEN hides_cards THEN 'verdict.work_varies'
    WHEN lighter IS NOT NULL THEN 'verdict.lighter'
    WHEN has_cheap_card THEN 'verdict.none_costly'
    WHEN compared_ranks < listed_ranks THEN 'verdict.none_compared'
    WHEN c.ranks < job_ranks THEN 'verdict.none_captured'
    WHEN NOT size_is_known THEN 'verdict.none_of_unknown'
    WHEN moves > 0 THEN 'verdict.none_stays'
    ELSE 'verdict.none'
  END, ranks => c.ranks, job_ranks, compared_ranks, later, apart_minutes, earlier, lighter, share => $min_share) AS text
  FROM _capture c CROSS JOIN found
  CROSS JOIN (SELECT count(DISTINCT rank) AS compared_ranks FROM (SELECT rank FROM _compared_steps WHERE peers > 1 UNION ALL SELECT rank FROM _paces))
  CROSS JOIN (SELECT count(*) AS moves, bool_or(part = 'load' AND NOT has_pace) AS hides_cards FROM _moving)
  LEFT JOIN _runs ON true LEFT JOIN _lighter_ranks ON true
  WHERE blames = 0
),
sentences AS (
  SELECT CASE WHEN NOT is_finding THEN 3 WHEN blames THEN 1 ELSE 2 END AS part, place,
    say(CASE WHEN NOT is_finding THEN 'verdict.remark' WHEN topic = 'shared_stall' THEN 'verdict.adds' WHEN is_upper_bound THEN 'verdict.costs_up_to'
      ELSE 'verdict.costs' END, headline, lost_us, step_us, share => lost_us / step_us, confidence => say('confidence.' || confidence)) AS text
  FROM _step_time CROSS JOIN _findings
  WHERE is_finding OR is_certain
  UNION ALL
  SELECT 2, 0, say('verdict.heavy_transfer', transfer_us, share => transfer_us / step_us) FROM _mean_step
  WHERE transfer_us >= $heavy_transfer * step_us AND NOT EXISTS (SELECT 1 FROM _findings WHERE is_finding AND (blames OR cause = 'slow_link'))
)
SELECT text FROM (SELECT 0 AS part, 0 AS place, text FROM verdict UNION ALL SELECT * FROM sentences) ORDER BY part, place
