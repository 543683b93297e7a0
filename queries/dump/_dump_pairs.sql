-- Each call with each of its partners, in both directions. In a rooted collective the root is one of the two.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, node TEXT, communications_type TEXT, peer_rank BIGINT,
--   peer_position BIGINT, peer_node TEXT, payload_agrees BOOLEAN
WITH calls AS (
  SELECT
    link, step, rank, position, entry, node, operation, communications_type, tag, peer, sent, received,
    CAST(group_rank + 1 AS BIGINT) AS piece
  FROM _dump_linked
)
SELECT
  a.step, a.rank, a.position, a.entry, a.node, a.communications_type,
  b.rank AS peer_rank, b.position AS peer_position, b.node AS peer_node,
  CASE
    WHEN a.operation IN ('send', 'recv', 'broadcast') THEN coalesce(a.sent, a.received) = coalesce(b.sent, b.received)
    WHEN a.operation IN ('all_reduce', 'all_gather_into_tensor') THEN a.received = b.received
    WHEN a.operation = 'scatter' AND a.rank = a.peer THEN split_part(a.sent, ';', b.piece) = b.received
    WHEN a.operation = 'scatter' THEN split_part(b.sent, ';', a.piece) = a.received
    WHEN a.operation = 'gather' AND a.rank = a.peer THEN split_part(a.received, ';', b.piece) = b.sent
    WHEN a.operation = 'gather' THEN split_part(b.received, ';', a.piece) = a.sent
    WHEN a.operation = 'all_gather' THEN split_part(a.received, ';', b.piece) = b.sent AND split_part(b.received, ';', a.piece) = a.sent
    WHEN a.operation = 'all_to_all' THEN
      split_part(a.received, ';', b.piece) = split_part(b.sent, ';', a.piece)
      AND split_part(b.received, ';', a.piece) = split_part(a.sent, ';', b.piece)
    -- No two ranks hold the same values here, but their dtypes and shapes have to agree.
    WHEN a.operation IN ('reduce', 'reduce_scatter', 'reduce_scatter_tensor') THEN
      nullif(split_part(a.sent, ':', 1) = split_part(b.sent, ':', 1), true)
  END AS payload_agrees
FROM calls a
JOIN calls b ON b.link = a.link
WHERE (a.rank <> b.rank AND (a.tag IS NOT NULL OR a.peer IS NULL OR a.peer = a.rank OR a.peer = b.rank))
   -- A rank may send to itself.
   OR (a.tag IS NOT NULL AND a.operation <> b.operation)
