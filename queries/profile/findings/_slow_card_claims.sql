-- Ranks that are slower than their peers, one claim for each cause and reason.
--
-- @into _claims
WITH members AS (
  SELECT c.*, g.host, g.host_name, g.is_guessed, p.pace,
    count(*) OVER (PARTITION BY c.fix, g.host) = h.ranks AND h.ranks > 1 AND h.hosts > 1 AS fills_host,
    row_number() OVER (PARTITION BY c.fix ORDER BY round(c.excess_us) DESC, c.rank) AS nth
  FROM _slow_cards c
  JOIN _stages g ON g.rank = c.rank
  LEFT JOIN _paces p ON p.rank = c.rank
  LEFT JOIN (SELECT host, count(*) AS ranks, count(*) OVER () AS hosts FROM _stages WHERE host IS NOT NULL GROUP BY host) h ON h.host = g.host
),
grouped AS (
  SELECT fix, array_sort(array_agg(rank)) AS ranks, array_sort(array_distinct(flatten(array_agg(steps)))) AS steps, count(*) AS cards,
    min(rounds) AS fewest_rounds, max(judged_steps) AS judged_steps, max(judged_rounds) AS judged_rounds,
    bool_or(is_guessed) AS is_guessed, bool_or(is_waited_for) AS is_waited_for,
    CASE WHEN bool_and(coalesce(fills_host, false)) AND count(DISTINCT host) = 1 THEN max(coalesce(host_name, host)) END AS host,
    first_value(culprit ORDER BY detail IS NULL, nth) AS culprit, first_value(filler ORDER BY detail IS NULL, nth) AS filler,
    first_value(detail ORDER BY detail IS NULL, nth) AS detail
  FROM members
  GROUP BY fix
),
-- Of several ranks, the slowest of each round holds the job up.
excesses AS (
  SELECT fix, sum(excess_us) AS excess_us
  FROM (
    SELECT fix, max(excess_us) AS excess_us
    FROM (
      SELECT fix, step, sum(s.excess_us) AS excess_us FROM _slow_cards c JOIN _slow_steps s ON s.rank = c.rank WHERE stays GROUP BY fix, step, s.rank
    )
    GROUP BY fix, step
  )
  GROUP BY fix
),
figures AS (
  SELECT rank, part, sum(own_us) / count(DISTINCT mark) AS own_us, sum(peer_us) / count(DISTINCT mark) AS peer_us,
    count(*) OVER (PARTITION BY part) AS slow_ranks
  FROM _slow_steps
  GROUP BY rank, part
),
claims AS (
  SELECT g.*, w.rank AS worst, w.part, w.cause, w.reason, w.other_us, w.parts, w.is_routed, e.excess_us, own_us, peer_us, slow_ranks, min_cost_us,
    -- With nothing to show a pipeline, a block of ranks that computes for longer may be one of its stages.
    w.part = 'load' AND NOT stages_are_given AND ranks_with_calls = 0 AND cards > 1 AND w.pace IS NULL
      AND g.ranks[-1] - g.ranks[1] = cards - 1 AND g.ranks[1] % cards = 0 AND job_ranks % cards = 0 AS may_be_stage,
    w.part = 'pace' AND 2 * cards > c.ranks AS are_most
  FROM _step_time CROSS JOIN _capture c CROSS JOIN grouped g
  JOIN members w ON w.fix = g.fix AND w.nth = 1
  JOIN excesses e ON e.fix = g.fix
  JOIN figures f ON f.rank = w.rank AND f.part = w.part
)
SELECT 'rank' AS scope, ranks, cause, reason, coalesce(host, culprit) AS culprit, steps, excess_us / judged_steps AS excess_us, fix,
  judged_steps AS priced_steps, part = 'pace' AS is_certain, worst,
  CAST(reason = 'undetermined' OR are_most OR is_routed AS BIGINT)
    -- One or two slow steps do not show that slowness stays, though the many kernels of one step do show a pace.
    + CAST(CASE WHEN part = 'pace' AND fewest_rounds = judged_rounds THEN false ELSE fewest_rounds = 1 OR fewest_rounds = 2 AND judged_rounds > 2
      OR judged_rounds < $enough_steps AND (slow_ranks > cards OR excess_us / judged_steps < 2 * min_cost_us) END AS BIGINT)
    + 2 * CAST(is_guessed AND part <> 'pace' AS BIGINT) + 3 * CAST(NOT is_waited_for OR may_be_stage AS BIGINT) AS doubts,
  say(CASE WHEN may_be_stage THEN 'found.stage_or_cards' WHEN cardinality(steps) = 1 AND judged_steps > 1 THEN 'found.once'
    WHEN part = 'load' AND (reason <> 'undetermined' AND reason <> 'degraded_hardware' OR filler IS NOT NULL) THEN 'found.more_work'
    WHEN cards = 1 THEN 'found.slow_card' ELSE 'found.slow_cards' END,
    ranks, worst, steps, why => say('reason.' || coalesce(nullif(reason, 'undetermined'), cause))) AS headline,
  concat_ws(' ',
    say(CASE WHEN host IS NOT NULL THEN 'evidence.whole_host' END, host),
    say('evidence.' || part, worst, own_us, peer_us, pace => own_us / peer_us, which => say(CASE WHEN cards > 1 THEN 'evidence.worst' END),
      in_steps => say(CASE WHEN judged_steps > 1 THEN 'evidence.in_steps' END, slow => cardinality(steps), judged_steps)),
    detail,
    say(CASE WHEN other_us < min_cost_us THEN NULL WHEN part <> 'host' AND array_has(parts, 'host') THEN 'evidence.also_host'
      ELSE 'evidence.also_compute' END, other_us),
    say(CASE WHEN NOT is_waited_for THEN 'evidence.not_waited_for' END)) AS evidence,
  CASE WHEN may_be_stage THEN 'maybe_stage' WHEN host IS NOT NULL AND part <> 'load' THEN 'whole_host'
    ELSE coalesce(filler, nullif(reason, 'undetermined'), cause) END AS topic
FROM claims
