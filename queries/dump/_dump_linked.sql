-- Every communication call with its `link`, which it shares with its partners.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, node TEXT, not_before BIGINT, operation TEXT, communications_type TEXT,
--   peer BIGINT, tag BIGINT, group_rank BIGINT, sent TEXT, received TEXT, group_size BIGINT, members BIGINT, channel TEXT, role TEXT,
--   link BIGINT
WITH
-- The true place of an early key in its queue is unknown. Where its payload was sent as often as it was received,
-- the calls with that payload get a queue of their own.
own_queues AS (
  SELECT q.step, q.channel, q.sender, q.receiver, q.label
  FROM (SELECT DISTINCT step, label FROM _dump_queued WHERE not_before IS NOT NULL) early
  JOIN _dump_queued q ON q.step = early.step AND q.label = early.label
  GROUP BY q.step, q.channel, q.sender, q.receiver, q.label
  HAVING count(q.not_before) > 0 AND 2 * count(*) FILTER (WHERE q.role = 'send') = count(*)
)
SELECT
  q.step, q.rank, q.position, q.entry, q.node, q.not_before, q.operation, q.communications_type, q.peer, q.tag, q.group_rank,
  q.sent, q.received, q.group_size, q.members, q.channel, q.role,
  match_calls(q.rank, q.step, CASE WHEN own.label IS NULL THEN q.channel ELSE concat(q.channel, own.label) END, q.role, q.peer, q.sequence, q.label, NULL, NULL) OVER () AS link
FROM own_queues own
RIGHT JOIN _dump_queued q
  ON q.step = own.step AND q.channel = own.channel AND q.sender = own.sender AND q.receiver = own.receiver AND q.label = own.label
