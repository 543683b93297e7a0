-- Each rank's calls, packed with their matches.
--
-- @columns rank BIGINT, piece BLOB
SELECT c.rank, unnest(track_pieces(c.rank, role, kind, c.group_id, c.step, start_ns, end_ns, NULL, NULL, NULL, NULL,
  c.match_id, coalesce(link_bytes, payload_bytes), o.late_us)) AS piece
FROM _outside_waits o RIGHT JOIN _calls c ON c.match_id = o.match_id
