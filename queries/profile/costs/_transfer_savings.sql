-- What a fixed link saves in each call: its transfer above that of like calls on healthy links.
-- With no such call, the link's excess time is shared among the calls by their transfer time.
--
-- @columns rank BIGINT, step BIGINT, ordinal BIGINT, fix TEXT, saved_us DOUBLE
WITH held AS (
  SELECT *, excess_us / nullif(sum(transfer_us + earlier_us) OVER (PARTITION BY rank, step, group_id, kind), 0) AS share
  FROM (
    SELECT c.*, f.fix, f.excess_us, count(c.link_bytes) OVER (PARTITION BY c.rank, c.step, c.group_id, c.kind) AS moving_calls
    FROM _link_fixes f JOIN _chain c ON c.rank = f.rank AND c.step = f.step AND c.group_id = f.group_id AND c.kind = f.kind
  )
  WHERE link_bytes IS NOT NULL OR moving_calls = 0
),
sizes AS (
  SELECT DISTINCT kind, transport, link_bytes FROM held
),
usual AS (
  SELECT c.kind, c.transport, c.link_bytes, avg(c.transfer_us) AS transfer_us
  FROM sizes s
  JOIN _chain c ON c.kind = s.kind AND c.transport = s.transport AND c.link_bytes = s.link_bytes
  LEFT ANTI JOIN _slow_transfers t ON t.step = c.step AND t.group_id = c.group_id AND t.kind = c.kind
  GROUP BY c.kind, c.transport, c.link_bytes
),
shares AS (
  SELECT h.rank, h.step, h.ordinal, h.fix, h.transfer_us, h.earlier_us, h.backlog_us,
    greatest(least(coalesce(1 - u.transfer_us / nullif(h.transfer_us, 0), h.share, 0), 1), 0) AS share
  FROM held h LEFT JOIN usual u ON u.kind = h.kind AND u.transport = h.transport AND u.link_bytes = h.link_bytes
)
SELECT rank, step, ordinal, fix, share * transfer_us + least(backlog_us, share * earlier_us) AS saved_us FROM shares
