-- The calls of each rank and step, added up by group and kind.
--
-- @columns rank BIGINT, step BIGINT, group_id TEXT, kind TEXT, is_p2p BOOLEAN, calls BIGINT, duration_us DOUBLE, wait_us DOUBLE,
--   first_ns BIGINT, last_ns BIGINT, members BIGINT, unmatched BIGINT, retries BIGINT, link_bytes BIGINT, packets BIGINT,
--   unaligned_bytes BIGINT, moving_calls BIGINT
SELECT rank, step, group_id, kind, is_p2p, count(*) AS calls, sum(duration_us) AS duration_us, sum(wait_us) AS wait_us,
  min(start_ns) AS first_ns, max(end_ns) AS last_ns, max(members) AS members,
  sum(CAST(members = 1 AS BIGINT)) AS unmatched, sum(CAST(retry AS BIGINT)) AS retries,
  sum(link_bytes) AS link_bytes, sum(packets) AS packets, sum(unaligned_bytes) AS unaligned_bytes,
  count(link_bytes) AS moving_calls
FROM _calls
GROUP BY rank, step, group_id, kind, is_p2p
