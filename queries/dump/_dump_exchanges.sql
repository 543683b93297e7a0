-- Every communication call, as the tracing of a fault needs it.
--
-- `lacks_sender`: some of what it receives may come from a call that is not on record. `lacks_receiver` is the same for what it sends.
-- A dumper that loses calls files their results under the last one that it kept, which `is_overwritten`.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, node TEXT, not_before BIGINT, link BIGINT, sends BOOLEAN,
--   receives BOOLEAN, is_recorded BOOLEAN, sender BIGINT, lacks_sender BOOLEAN, lacks_receiver BOOLEAN, operation TEXT,
--   is_overwritten BOOLEAN
WITH counted AS (
  SELECT link, bool_or(rank = peer) AS has_root, count(*) >= max(CASE role WHEN 'collective' THEN group_size ELSE 2 END) AS has_all
  FROM _dump_linked GROUP BY link
),
links AS (SELECT c.link, has_root, has_all OR w.link IS NOT NULL AS is_whole FROM _dump_world_links w RIGHT JOIN counted c ON c.link = w.link),
overwritten AS (
  SELECT c.step, c.rank, max(c.position) AS position
  FROM _dump_gaps g JOIN _dump_calls c ON c.step = g.step AND c.rank = g.rank
  WHERE g.gap = 'lost calls' GROUP BY c.step, c.rank, c.operation
)
SELECT
  c.step, c.rank, c.position, c.entry, c.node, c.not_before, c.link,
  c.sent IS NOT NULL AS sends,
  c.communications_type <> 'send' AS receives,
  c.received IS NOT NULL AND o.position IS NULL AS is_recorded,
  CASE WHEN c.role <> 'collective' OR c.operation IN ('broadcast', 'scatter') THEN c.peer END AS sender,
  c.communications_type <> 'send' AND CASE WHEN c.operation IN ('broadcast', 'scatter') THEN l.has_root ELSE l.is_whole END IS NOT TRUE AS lacks_sender,
  c.sent IS NOT NULL AND CASE WHEN c.operation IN ('reduce', 'gather') THEN l.has_root ELSE l.is_whole END IS NOT TRUE AS lacks_receiver,
  c.operation, o.position IS NOT NULL AS is_overwritten
FROM overwritten o
RIGHT JOIN (links l JOIN _dump_linked c ON c.link = l.link) ON o.step = c.step AND o.rank = c.rank AND o.position = c.position
