-- Ranks that were not captured.
--
-- @into _unchecked
SELECT 3 AS place, say(CASE WHEN ranks < job_ranks THEN 'unchecked.not_all' WHEN NOT size_is_known THEN 'unchecked.size' END, ranks, job_ranks) AS text
FROM _capture
