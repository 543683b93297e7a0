-- The host's events in each of the longest gaps. While the dispatch queue is busy, the card waits for that, whatever the main thread does.
--
-- @columns gap_start_ns BIGINT, gap_ns BIGINT, name TEXT, layer BIGINT, start_ns BIGINT, end_ns BIGINT, op TEXT, source TEXT,
--   covered_ns BIGINT
WITH host AS (
  SELECT api_name AS name, 3 AS layer, start_ns, end_ns, NULL AS op, NULL AS stack FROM api_calls WHERE rank IN (SELECT rank FROM _gap_rank)
  UNION ALL
  SELECT name, CASE WHEN name LIKE 'Dequeue%' THEN 1 ELSE 2 END, start_ns, end_ns, coalesce(outer_op, name), stack
  FROM framework_ops
  WHERE rank IN (SELECT rank FROM _gap_rank) AND name NOT LIKE 'ProfilerStep%'
)
SELECT g.start_ns AS gap_start_ns, g.gap_ns, h.name, layer, h.start_ns, h.end_ns, op, own_frame(stack, $framework_frames, $installed_frames) AS source,
  least(g.end_ns, h.end_ns) - greatest(g.start_ns, h.start_ns) AS covered_ns
FROM _longest_gaps g JOIN host h ON h.start_ns < g.end_ns AND h.end_ns > g.start_ns
