-- Each claim with its cost, numbered from the costliest. Those that cost enough are findings.
-- The cost is a replay where that is sound, and else the plain excess, which is an upper bound.
--
-- @columns scope TEXT, ranks BIGINT[], cause TEXT, reason TEXT, culprit TEXT, steps BIGINT[], lost_us DOUBLE, excess_us DOUBLE,
--   is_upper_bound BOOLEAN, lacks_replay BOOLEAN, is_finding BOOLEAN, is_certain BOOLEAN, confidence TEXT, headline TEXT, evidence TEXT,
--   topic TEXT, advice TEXT, worst BIGINT, blames BOOLEAN, place UInt64
WITH prices AS (
  SELECT price_fixes(track, fix, level, change, rank, step, amount, group_id, kind) OVER () AS p
  FROM (
    SELECT track FROM _model WHERE (SELECT bool_or(can_replay) FROM _replayable CROSS JOIN _claims WHERE fix IS NOT NULL)
    UNION ALL BY NAME
    SELECT * FROM _changes WHERE fix IN (SELECT fix FROM _claims) OR level < 0
  )
),
priced AS (
  SELECT c.*, min_cost_us, p.error AS error, p.saved_alone_us / coalesce(priced_steps, t.steps) AS alone_us,
    CASE WHEN p.error <= $sound_replay AND p.removed_us > 0 AND (is_whole OR p.saved_us / coalesce(priced_steps, t.steps) >= $kept_excess * excess_us)
      THEN p.saved_us / coalesce(priced_steps, t.steps) END AS replayed_us, is_whole
  FROM _step_time t CROSS JOIN _replayable CROSS JOIN _claims c LEFT JOIN (SELECT p FROM prices WHERE p IS NOT NULL) ON p.fix = c.fix
  WHERE NOT EXISTS (SELECT 1 FROM _runs WHERE are_two)
),
judged AS (
  SELECT *, greatest(coalesce(replayed_us, excess_us), 0) AS lost_us,
    doubts + CAST(replayed_us IS NOT NULL AND error > $exact_replay OR replayed_us IS NULL AND scope = 'link' AS BIGINT) AS all_doubts
  FROM priced
)
SELECT scope, coalesce(ranks, CAST([] AS BIGINT[])) AS ranks, cause, reason, culprit, array_remove(steps, -1) AS steps, lost_us, excess_us,
  replayed_us IS NULL AS is_upper_bound, fix IS NOT NULL AND replayed_us IS NULL AS lacks_replay,
  lost_us >= min_cost_us AS is_finding, coalesce(is_certain, false) AS is_certain,
  CASE WHEN all_doubts = 0 THEN 'high' WHEN all_doubts <= 2 THEN 'medium' ELSE 'low' END AS confidence, headline,
  concat_ws(' ', evidence, line,
    say(CASE WHEN is_whole AND scope IN ('rank', 'link') AND alone_us < $hidden_cost * replayed_us THEN 'evidence.hidden' END, alone_us)) AS evidence,
  topic, coalesce(advice, say('advice.' || topic)) AS advice, worst, scope IN ('rank', 'link') AS blames,
  row_number() OVER (ORDER BY round(lost_us) DESC, scope, cause, reason, topic) AS place
FROM judged LEFT JOIN (
  SELECT scope AS line_scope, rank AS line_rank, part = 'host' AS is_host, say('source.line', rank, peer, source, op, extra_us) AS line
  FROM _line_changes WHERE source IS NOT NULL
) ON line_scope = scope AND line_rank = worst AND is_host = (cause = 'host_dispatch')
