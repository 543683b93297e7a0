-- Each witness's first wait for each peer in each call.
--
-- @columns rank BIGINT, step BIGINT, group_id TEXT, name TEXT, peer BIGINT, end_ns BIGINT, start_ns BIGINT
SELECT rank, coalesce(step, -1) AS step, group_id, name, peer, min(end_ns) AS end_ns, min(start_ns) AS start_ns
FROM summaries.comm_waits
WHERE rank IN (SELECT rank FROM _witnesses) AND peer IS NOT NULL AND peer <> rank
GROUP BY rank, step, group_id, name, peer
