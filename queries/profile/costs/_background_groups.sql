-- The calls that run beside compute, as gradient buckets do during the backward pass. The files do not mark them:
-- of the groups whose calls are long enough to hold a step's overlapped time, it is the one that starts last.
--
-- @columns rank BIGINT, group_id TEXT, kind TEXT
WITH candidates AS (
  SELECT c.rank, c.group_id, c.kind, row_number() OVER (PARTITION BY c.rank, c.step ORDER BY c.first_ns DESC, c.group_id, c.kind) AS place
  FROM _steps s JOIN _call_totals c ON c.rank = s.rank AND c.step = s.step
  WHERE s.overlapped_us > 0.005 * s.span_us AND NOT c.is_p2p AND c.calls > 1 AND c.duration_us >= 0.95 * s.overlapped_us
    AND c.kind IN ('allreduce', 'reducescatter')
),
chosen AS (
  SELECT DISTINCT group_id, kind FROM candidates WHERE place = 1
)
SELECT DISTINCT c.rank, c.group_id, c.kind FROM chosen g JOIN _call_totals c ON c.group_id = g.group_id AND c.kind = g.kind
