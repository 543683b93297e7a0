-- Slowness that moves between ranks, from round to round. Work that moves is spread evenly by its fix; see `_turn_taking`.
--
-- @into _claims
SELECT 'cluster' AS scope, cause, coalesce(r.reason, CASE m.part WHEN 'pace' THEN 'degraded_hardware' ELSE 'undetermined' END) AS reason, r.culprit,
  m.steps, m.excess_us, CASE m.part WHEN 'load' THEN 'uneven work' ELSE 'moving ' || m.part END AS fix, m.rank AS worst,
  CASE WHEN doubtful_ranks IS NOT NULL THEN 3 WHEN t.rounds >= $enough_steps AND m.excess_us >= 2 * min_cost_us THEN 0 ELSE 1 END AS doubts,
  say(CASE WHEN doubtful_ranks IS NOT NULL THEN 'found.not_always_same' WHEN m.part = 'load' AND has_pace THEN 'found.uneven_work' ELSE 'found.moving' END,
    why => say('reason.' || coalesce(nullif(r.reason, 'undetermined'), cause))) AS headline,
  concat_ws(' ', say('evidence.moving', slowest_ranks, rounds => m.rounds, rank => m.rank, step => greatest(m.step, 0), worst_us), r.detail,
    say(CASE WHEN doubtful_ranks IS NOT NULL THEN 'evidence.may_be_chance' END, doubtful_ranks)) AS evidence,
  CASE WHEN doubtful_ranks IS NOT NULL THEN 'more_steps' WHEN m.part = 'pace' THEN 'moving_hardware' WHEN m.part = 'host' THEN coalesce(r.filler, 'moving_host')
    WHEN has_experts AND is_routed THEN 'uneven_experts' ELSE 'moving_compute' END AS topic
FROM _step_time t CROSS JOIN _moving m LEFT JOIN _reasons r ON r.scope = 'cluster' AND r.part = m.part LEFT JOIN _turn_taking ON true
