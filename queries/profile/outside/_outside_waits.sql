-- Calls in which even the last captured member waited far longer than the transfer, so a member that was not captured came later still.
--
-- Without link times, the transfer is bounded by the payload. Without that either, only one call of a group can stand out, against
-- its next longest, and only where less than a host was captured.
--
-- @columns match_id BIGINT, step BIGINT, group_id TEXT, rank BIGINT, name TEXT, shortest_us DOUBLE, is_guess BOOLEAN, transfer_us DOUBLE,
--   late_us DOUBLE
WITH transports AS (
  SELECT group_id, kind, rank, step, max(transit_us) AS slowest_us, sum(transit_us) AS all_us, count(*) AS links
  FROM _link_steps
  WHERE rank IN (SELECT rank FROM _incomplete_groups)
  GROUP BY group_id, kind, rank, step, transport
),
members AS (
  SELECT group_id, kind, sum(slowest_us) / sum(all_us) AS share, sum(links) AS links
  FROM transports
  GROUP BY group_id, kind, rank, step
),
parallel AS (
  SELECT DISTINCT group_id FROM _calls WHERE rank IN (SELECT rank FROM _incomplete_groups) AND link_us > duration_us
),
-- The share of a call's summed link time that it really takes, in groups whose links are seen to work in parallel:
-- there, the sum exceeds some call's duration, and each transport takes its slowest link's time.
parallel_links AS (
  -- A member that has no link to some others also waits for a phase between hosts that it may not record.
  SELECT m.group_id, kind, least(max(share * CASE WHEN links < g.size - 1 THEN 2 ELSE 1 END), 1) AS share
  FROM parallel p JOIN members m ON m.group_id = p.group_id LEFT JOIN _groups g ON g.group_id = m.group_id
  GROUP BY m.group_id, kind
),
incomplete AS (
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
      max(c.payload_bytes) / $slowest_gb_s / 1e3, CASE WHEN bool_or(has_links) THEN 0 END) AS transfer_us,
    lead(min(c.duration_us)) OVER longest_first AS next_us, row_number() OVER longest_first AS place
  FROM incomplete c LEFT JOIN parallel_links p ON p.group_id = c.group_id AND p.kind = c.kind
  GROUP BY c.match_id, c.step, c.group_id
  WINDOW longest_first AS (PARTITION BY c.group_id ORDER BY min(c.duration_us) DESC, c.match_id)
),
-- An algorithm's own overhead shows in all of a group's large calls, also in the one that waited least.
-- With one such call in a step nothing shows it; a call between hosts may then wait as long again for a phase within other hosts.
calibrated AS (
  SELECT match_id, step, group_id, rank, name, shortest_us, transfer_us IS NULL AS is_guess, transfer_us = 0 AS has_no_figures,
    coalesce(transfer_us * least(greatest(1, coalesce(
      min(shortest_us / nullif(transfer_us, 0)) FILTER (WHERE link_bytes >= 1e6 AND large_calls > 1) OVER (PARTITION BY group_id),
      CASE WHEN crosses_hosts THEN 2 END)), $most_overhead),
      CASE WHEN place = 1 AND ranks_with_calls < 8 AND shortest_us > 4 * next_us THEN next_us END) AS transfer_us
  FROM _capture CROSS JOIN calls
)
SELECT * EXCLUDE (has_no_figures, usual_us), shortest_us - CASE WHEN is_guess THEN 0 ELSE transfer_us END AS late_us
FROM (SELECT median(total_us) AS usual_us FROM _summaries) CROSS JOIN calibrated
WHERE shortest_us >= $late_factor * transfer_us + CASE WHEN has_no_figures THEN $clear_wait * usual_us ELSE $latency_us END
