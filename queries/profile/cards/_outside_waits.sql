-- Calls in which even the last captured member waited far longer than the transfer, so a member that was not captured
-- came later still.
--
-- Without link times the transfer is taken as twice the payload at 5 GB/s; without a payload either, nothing is known.
--
-- @columns match_id BIGINT, step BIGINT, group_id TEXT, rank BIGINT, name TEXT, shortest_us DOUBLE, transfer_us DOUBLE, late_us DOUBLE
WITH incomplete AS (
  SELECT c.*, has_links
  FROM _incomplete_groups i JOIN _calls c ON c.rank = i.rank AND c.group_id = i.group_id
  WHERE NOT c.is_p2p AND c.rank IN (SELECT rank FROM _incomplete_groups)
),
calls AS (
  SELECT c.match_id, c.step, c.group_id, min(c.last_rank) AS rank, min(c.duration_us) AS shortest_us,
    max(c.name) FILTER (WHERE c.rank = c.last_rank) AS name,
    sum(CAST(max(c.link_bytes) >= 1e6 AS BIGINT)) OVER (PARTITION BY c.step, c.group_id) AS large_calls,
    max(c.link_bytes) AS link_bytes, bool_or(c.transport = 'RDMA') AS crosses_hosts,
    coalesce(max(greatest(c.link_us * coalesce(p.share, 1), c.transit_us)),
      2 * max(c.payload_bytes) / 5e3, CASE WHEN bool_or(has_links) THEN 0 END) AS transfer_us
  FROM incomplete c LEFT JOIN _parallel_links p ON p.group_id = c.group_id AND p.kind = c.kind
  GROUP BY c.match_id, c.step, c.group_id
),
-- An algorithm's own overhead shows in all of a group's large calls, also in the one that waited least.
-- With one such call in a step nothing shows it; a call between hosts may then wait as long again for a phase within other hosts.
calibrated AS (
  SELECT * EXCLUDE (transfer_us), transfer_us * least(greatest(1, coalesce(
    min(shortest_us / nullif(transfer_us, 0)) FILTER (WHERE link_bytes >= 1e6 AND large_calls > 1) OVER (PARTITION BY group_id),
    CASE WHEN crosses_hosts THEN 2 END)), 2.5) AS transfer_us
  FROM calls
)
SELECT match_id, c.step, group_id, rank, name, shortest_us, transfer_us, shortest_us - transfer_us AS late_us
FROM _step_time CROSS JOIN calibrated c LEFT ANTI JOIN _shared_stalls s ON s.step = c.step AND s.is_set_aside
WHERE shortest_us >= 1.3 * transfer_us + 100 AND shortest_us - transfer_us >= 0.01 * step_us
