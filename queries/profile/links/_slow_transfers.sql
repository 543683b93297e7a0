-- The calls that slow links hold up, by rank, step, group and kind, with the time that they lose.
-- `chosen_us` is the part of it that goes if only the ranks in `fix` are mended.
--
-- A card's links work in parallel, except that its RDMA links share one port, where the calls are long enough for that.
-- A collective waits for its slowest member in each transport, and cannot get shorter than its longest one.
--
-- @param fix RANKS = NULL The ranks to fix.
-- @columns rank BIGINT, step BIGINT, group_id TEXT, kind TEXT, fix TEXT, excess_us DOUBLE, chosen_us DOUBLE
WITH links AS (
  SELECT t.rank, t.step, t.group_id, t.kind, t.transport, transit_us, l.fix,
    CASE WHEN t.is_slow AND l.fix IS NOT NULL THEN t.peer_us ELSE t.transit_us END AS mended_us,
    CASE WHEN shared_by > 1 THEN array_has_all($fix, blamed) ELSE array_has_any($fix, blamed) END AS is_chosen
  FROM _link_steps t
  LEFT JOIN (SELECT rank, transport, end_key, fix, blamed, shared_by FROM _slow_links) l
    ON t.rank = l.rank AND t.transport = l.transport AND t.end_key = l.end_key
  LEFT ANTI JOIN _shared_stalls s ON s.mark = t.step AND s.is_set_aside
  WHERE EXISTS (SELECT 1 FROM _slow_links)
),
ports AS (
  SELECT l.rank, l.step, l.group_id, l.kind, transport, max(fix) FILTER (WHERE mended_us < transit_us) AS fix,
    max(c.duration_us - c.wait_us) AS calls_us, CASE WHEN bool_or(is_p2p) THEN l.rank END AS own_call,
    CASE WHEN transport = 'RDMA' AND $whole_share * sum(transit_us) <= max(c.duration_us - c.wait_us) OR bool_or(is_p2p)
      THEN [sum(transit_us), sum(mended_us), sum(CASE WHEN is_chosen THEN mended_us ELSE transit_us END)]
      ELSE [max(transit_us), max(mended_us), max(CASE WHEN is_chosen THEN mended_us ELSE transit_us END)] END AS times_us
  FROM links l LEFT JOIN _call_totals c ON c.rank = l.rank AND c.step = l.step AND c.group_id = l.group_id AND c.kind = l.kind
  GROUP BY l.rank, l.step, l.group_id, l.kind, transport
),
transports AS (
  SELECT step, group_id, kind, own_call, max(calls_us) AS calls_us, max(times_us[1]) AS now_us, max(times_us[2]) AS mended_us,
    max(times_us[3]) AS chosen_us
  FROM ports
  GROUP BY step, group_id, kind, own_call, transport
),
calls AS (
  SELECT step, group_id, kind, own_call, least(sum(now_us - mended_us), greatest(max(calls_us), max(now_us)) - max(mended_us)) AS excess_us,
    least(sum(now_us - chosen_us), greatest(max(calls_us), max(now_us)) - max(chosen_us)) AS chosen_us
  FROM transports
  GROUP BY step, group_id, kind, own_call
)
SELECT p.rank, p.step, p.group_id, p.kind, max(fix) AS fix, max(excess_us) AS excess_us, max(chosen_us) AS chosen_us
FROM ports p JOIN calls c ON c.step = p.step AND c.group_id = p.group_id AND c.kind = p.kind AND coalesce(c.own_call, p.rank) = p.rank
WHERE fix IS NOT NULL
GROUP BY p.rank, p.step, p.group_id, p.kind
