-- What `api_statistic` stands for when only some steps are read.
--
-- @inline
-- @columns rank BIGINT, level TEXT, api_name TEXT, count BIGINT, total_us DOUBLE, min_us DOUBLE, avg_us DOUBLE, max_us DOUBLE
SELECT * EXCLUDE (share) FROM _api_totals
WHERE fail_with(say(CASE WHEN share IS NULL OR share NOT IN (0, 1) THEN 'totals.not_by_step' END, rank,
  "table" => 'api_statistic', records => say('totals.calls')))
