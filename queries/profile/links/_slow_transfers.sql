-- The calls that slow links hold up, by rank, step, group and kind. A transport's links work in parallel, so its
-- slowest one counts; the phases within and between hosts follow each other.
--
-- @columns rank BIGINT, step BIGINT, group_id TEXT, kind TEXT, fix TEXT, excess_us DOUBLE
WITH transports AS (
  SELECT t.rank, t.step, t.group_id, t.kind, max(l.fix) AS fix, max(t.transit_us - t.peer_us) AS excess_us
  FROM _slow_links l
  JOIN _link_steps t ON t.rank = l.rank AND t.transport = l.transport AND t.end_key = l.end_key
  WHERE t.is_slow
  GROUP BY t.rank, t.step, t.group_id, t.kind, t.transport
)
SELECT rank, step, group_id, kind, max(fix) AS fix, sum(excess_us) AS excess_us FROM transports GROUP BY rank, step, group_id, kind
