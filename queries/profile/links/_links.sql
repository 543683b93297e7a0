-- Each link as one end recorded it, over all steps.
--
-- @columns rank BIGINT, peer BIGINT, end_key TEXT, transport TEXT, bytes BIGINT, transit_us DOUBLE, peer_us DOUBLE, excess_us DOUBLE,
--   slow_bytes BIGINT, slow_us DOUBLE, retries BIGINT, steps BIGINT[], small_packets_us DOUBLE, unaligned_us DOUBLE, reason TEXT
WITH steps AS (
  -- Packets are the call's, so they would slow all its links.
  SELECT *, bool_and(is_slow) OVER (PARTITION BY rank, step, group_id, kind, transport) AS all_are_slow
  FROM _link_steps
),
links AS (
  SELECT rank, peer, end_key, transport, sum(bytes) AS bytes, sum(transit_us) AS transit_us, sum(peer_us) AS peer_us,
    sum(transit_us - peer_us) FILTER (WHERE is_slow) AS excess_us, sum(bytes) FILTER (WHERE is_slow) AS slow_bytes,
    sum(transit_us) FILTER (WHERE is_slow) AS slow_us, coalesce(sum(retries), 0) AS retries,
    array_sort(array_agg(DISTINCT step) FILTER (WHERE is_slow)) AS steps,
    sum(transit_us - peer_us) FILTER (WHERE all_are_slow AND packet_bytes < least(peer_packet_bytes / 4, 1e6)) AS small_packets_us,
    sum(transit_us - peer_us) FILTER (WHERE all_are_slow AND unaligned_share > peer_unaligned_share + $more_unaligned) AS unaligned_us
  FROM steps
  GROUP BY rank, peer, end_key, transport
)
SELECT links.*,
  classify_bottleneck(NULL, NULL, NULL, NULL, excess_us, 0, $link_loss * greatest(transit_us, min_cost_us * t.steps), {
    small_packets: small_packets_us, unaligned: unaligned_us, degraded_link: excess_us / 2
  })['reason'] AS reason
FROM _step_time t CROSS JOIN links
