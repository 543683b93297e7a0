-- The tracks, if they hold all the time that the summaries book as communication; else no row.
-- Where ranks are missing, a replay loses the gain that would pass through them.
--
-- @columns rank BIGINT, track BLOB, is_whole BOOLEAN
SELECT rank, track, count(*) OVER () >= job_ranks AS is_whole
FROM _capture CROSS JOIN _model
WHERE calls_are_whole
