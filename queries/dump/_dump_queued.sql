-- Every communication call with the queue that it waits in. Only calls of one step and channel can be partners.
--
-- @inline
-- @columns rank BIGINT, step BIGINT, position BIGINT, node TEXT, entry BIGINT, sequence BIGINT, not_before BIGINT, operation TEXT,
--   communications_type TEXT, peer BIGINT, tag BIGINT, group_id TEXT, group_size BIGINT, group_rank BIGINT, world_size BIGINT, sent TEXT,
--   received TEXT, nonfinite_inputs TEXT[], nonfinite_outputs TEXT[], input_norm DOUBLE, output_norm DOUBLE, members BIGINT, channel TEXT,
--   role TEXT, sender BIGINT, receiver BIGINT, label TEXT
SELECT
  c.*,
  coalesce(c.group_size, CASE WHEN c.group_id IS NULL THEN w.ranks END) AS members,
  concat(
    -- A group of every rank is the default group, however a call names it.
    CASE WHEN c.group_id IS NULL OR c.group_size = w.ranks THEN 'world' ELSE c.group_id END,
    ' ', CASE WHEN c.tag IS NULL THEN c.operation END, coalesce(c.tag, c.peer)
  ) AS channel,
  CASE WHEN c.tag IS NULL THEN 'collective' ELSE c.communications_type END AS role,
  CASE c.operation WHEN 'send' THEN c.rank ELSE c.peer END AS sender,
  CASE c.operation WHEN 'send' THEN c.peer ELSE c.rank END AS receiver,
  CASE c.operation WHEN 'send' THEN c.sent WHEN 'recv' THEN c.received END AS label
FROM (SELECT max(world_size) AS ranks FROM _dump_calls) w
CROSS JOIN _dump_calls c
