-- The calls that slow links hold up, by rank, step, group and kind. Links work in parallel, so the slowest one counts.
SELECT t.rank, t.step, t.group_id, t.kind, max(l.fix) AS fix, max(t.transit_us - t.peer_us) AS excess_us
FROM _slow_links l
JOIN _link_steps t ON t.rank = l.rank AND t.transport = l.transport
  AND coalesce(CAST(t.peer AS TEXT), concat(t.group_id, ':', t.peer_group_rank)) = l.end_key
WHERE t.peer_us <= $slow_link_ratio * t.transit_us
GROUP BY t.rank, t.step, t.group_id, t.kind
