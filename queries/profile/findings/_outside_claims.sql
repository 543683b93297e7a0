-- A rank that was not captured is late.
--
-- @into _claims
SELECT 'rank' AS scope, CASE WHEN c.is_sure THEN [c.rank] END AS ranks, 'unknown' AS cause, 'not_captured' AS reason, d.steps, d.excess_us,
  CASE WHEN NOT has_links OR NOT is_clear AND c.is_sure IS NOT TRUE THEN 3 WHEN c.is_sure THEN 0 ELSE 1 END AS doubts, 'not_captured' AS topic,
  say(CASE WHEN c.is_sure THEN 'found.named_outside' WHEN has_links AND is_clear THEN 'found.outside' ELSE 'found.maybe_outside' END, rank) AS headline,
  concat_ws(' ',
    say(CASE WHEN ranks_with_calls < job_ranks THEN 'evidence.captured' ELSE 'evidence.size_unknown' END, ranks_with_calls, job_ranks),
    say(CASE WHEN is_guess THEN 'evidence.longest_call' ELSE 'evidence.outside_wait' END, name, shortest_us, transfer_us),
    say(CASE WHEN c.is_sure THEN 'evidence.waits_end_late' WHEN c.rank IS NOT NULL THEN 'evidence.passed_on'
      WHEN timelines > 0 THEN 'evidence.in_timelines' ELSE 'evidence.unnamed' END, rank, lead_us)) AS evidence
FROM _capture CROSS JOIN _outside_delay d CROSS JOIN (SELECT count(*) AS timelines FROM _unread_timelines WHERE about = 'waits')
LEFT JOIN _outside_culprit c ON true
