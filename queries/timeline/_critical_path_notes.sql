-- What the critical path cannot follow.
--
-- @columns note TEXT
SELECT say('source.no_kernels', ranks => array_agg(rank)) AS note
FROM _ranks WHERE rank NOT IN (SELECT rank FROM _model WHERE has_kernels) HAVING count(*) > 0
UNION ALL
SELECT say('unchecked.not_all', ranks, job_ranks) FROM _capture WHERE ranks < job_ranks
