-- The communication groups, read once.
--
-- @columns group_id TEXT, role TEXT, size BIGINT, highest_rank BIGINT, listed BOOLEAN
SELECT group_id, max(role) AS role, max(size) AS size, max(rank) AS highest_rank, bool_or(listed) AS listed
FROM comm_groups
GROUP BY group_id
