-- One row. The tracks can be replayed if they hold all the time that the summaries book as communication.
-- Where ranks are missing, a replay loses the gain that would pass through them.
--
-- @columns can_replay BOOLEAN, is_whole BOOLEAN, has_all_kernels BOOLEAN
SELECT calls_are_whole AS can_replay, calls_are_whole AND tracks >= job_ranks AS is_whole, has_all_kernels
FROM _capture CROSS JOIN (SELECT count(*) AS tracks, bool_and(has_kernels) AS has_all_kernels FROM _model)
