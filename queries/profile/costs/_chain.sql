-- Each rank's calls as a chain in which one follows the other.
--
-- @inline
-- @columns rank BIGINT, step BIGINT, ordinal BIGINT, match_id BIGINT, group_id TEXT, kind TEXT, transport TEXT, link_bytes BIGINT,
--   start_ns BIGINT, end_ns BIGINT, transfer_us DOUBLE, wait_us DOUBLE, gap_us DOUBLE, last_rank BIGINT, earlier_us DOUBLE,
--   backlog_us DOUBLE
SELECT c.rank, step, ordinal, match_id, c.group_id, c.kind, transport, link_bytes, start_ns, end_ns, duration_us - wait_us AS transfer_us,
  wait_us, gap_us, last_rank, 0.0 AS earlier_us, 0.0 AS backlog_us
FROM _calls c
WHERE NOT (c.rank IN (SELECT rank FROM _background_groups))
UNION ALL
SELECT * FROM _folded_calls
