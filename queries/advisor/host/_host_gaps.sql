-- The gaps on those ranks' cards. `span` is `short`, `long`, or `first` for a long one before the capture's first kernel, which is no part of a step.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks.
-- @columns rank BIGINT, start_ns BIGINT, end_ns BIGINT, span TEXT
SELECT m.rank, g.start_ns AS start_ns, g.end_ns AS end_ns,
  CASE WHEN g.end_ns <= first_ns THEN 'first' WHEN g.end_ns - g.start_ns >= 1e3 * $long_gap_us THEN 'long' ELSE 'short' END AS span
FROM (SELECT rank, unnest(gaps_of(track)) AS g FROM _model WHERE has_kernels AND rank IN (SELECT rank FROM _idle_ranks)) m
JOIN _idle_ranks r ON r.rank = m.rank
WHERE g.end_ns > first_ns OR g.end_ns - g.start_ns >= 1e3 * $long_gap_us
