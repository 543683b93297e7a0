-- The rank outside the capture that the captured ones waited for, if their `Notify_Wait`s name it.
--
-- A call waits for all its peers at once, so the late one is the peer whose first wait ends last, by its lead over the next.
-- `is_sure` is false if that rank may only have passed a delay on: it is a ring's neighbour on another host,
-- or it works in other groups between two calls of this one.
--
-- @columns rank BIGINT, group_id TEXT, lead_us DOUBLE, is_sure BOOLEAN
WITH ordered AS (
  SELECT *, row_number() OVER call AS place, (end_ns - coalesce(lead(end_ns) OVER call, start_ns)) / 1e3 AS lead_us
  FROM _first_waits
  WINDOW call AS (PARTITION BY rank, step, group_id, name ORDER BY end_ns DESC, peer)
),
busiest AS (
  SELECT rank, max(calls) AS calls FROM _call_totals GROUP BY rank
),
group_calls AS (
  SELECT rank, group_id, max(calls) AS calls FROM _call_totals GROUP BY rank, group_id
),
-- On A3, HCCS crosses hosts too. No host has more than 16 ranks.
in_host AS (
  SELECT DISTINCT rank, group_id, peer FROM _link_steps
  WHERE transport <> 'RDMA' AND rank / 16 = peer / 16 AND rank IN (SELECT rank FROM _witnesses)
),
witnessed AS (
  SELECT o.rank, o.group_id, o.peer,
    sum(greatest(o.lead_us - CASE WHEN c.transport = 'RDMA' THEN c.link_us ELSE 0 END, 0)) AS lead_us,
    bool_and(g.calls >= b.calls AND coalesce(n.rank IS NOT NULL OR s.size <= 2, false)) AS is_sure
  FROM ordered o
  LEFT ANTI JOIN _summaries captured ON captured.rank = o.peer
  JOIN _calls c ON c.rank = o.rank AND c.step = o.step AND c.group_id = o.group_id AND c.name = o.name
  JOIN group_calls g ON g.rank = o.rank AND g.group_id = o.group_id
  JOIN busiest b ON b.rank = o.rank
  LEFT JOIN _groups s ON s.group_id = o.group_id
  LEFT JOIN in_host n ON n.rank = o.rank AND n.group_id = o.group_id AND n.peer = o.peer
  WHERE o.place = 1 AND NOT c.is_p2p
  GROUP BY o.rank, o.group_id, o.peer
)
SELECT peer AS rank, group_id, w.lead_us / t.steps AS lead_us, is_sure
FROM _step_time t CROSS JOIN _outside_delay d CROSS JOIN witnessed w
WHERE 2 * w.lead_us / t.steps >= d.excess_us
ORDER BY is_sure DESC, lead_us DESC, peer, group_id
LIMIT 1
