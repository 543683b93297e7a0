-- The calls of the ranks that communicate beside compute. Nothing waits for a background call but the step's end,
-- so a step's background calls become one that starts when the rank could do no more without them.
--
-- `earlier_us` is the transfer time of the calls folded away, and `backlog_us` how long they held up the last one.
--
-- @columns rank BIGINT, step BIGINT, ordinal BIGINT, match_id BIGINT, group_id TEXT, kind TEXT, transport TEXT, link_bytes BIGINT,
--   start_ns BIGINT, end_ns BIGINT, transfer_us DOUBLE, wait_us DOUBLE, gap_us DOUBLE, last_rank BIGINT, earlier_us DOUBLE,
--   backlog_us DOUBLE
WITH marked AS (
  SELECT c.rank, c.step, c.match_id, c.group_id, c.kind, c.transport, c.link_bytes, c.start_ns, c.end_ns, c.duration_us,
    c.duration_us - c.wait_us AS transfer_us,
    -- The group's tiny calls, such as for the loss, are in the foreground.
    b.rank IS NOT NULL AND c.duration_us - c.wait_us >= 0.05 * max(c.duration_us - c.wait_us)
      OVER (PARTITION BY c.rank, c.step, c.group_id, c.kind) AS is_background
  FROM _calls c LEFT JOIN _background_groups b ON b.rank = c.rank AND b.group_id = c.group_id AND b.kind = c.kind
  WHERE c.rank IN (SELECT rank FROM _background_groups)
),
placed AS (
  SELECT *,
    max(end_ns) FILTER (WHERE is_background) OVER whole AS last_end_ns,
    min(start_ns) FILTER (WHERE is_background) OVER whole AS first_start_ns,
    sum(transfer_us) FILTER (WHERE is_background) OVER whole - transfer_us AS earlier_us,
    coalesce(sum(duration_us) FILTER (WHERE NOT is_background) OVER whole, 0) AS foreground_us,
    max(end_ns) FILTER (WHERE NOT is_background) OVER earlier AS foreground_end_ns,
    max(end_ns) FILTER (WHERE is_background) OVER earlier AS background_end_ns
  FROM marked
  WINDOW whole AS (PARTITION BY rank, step),
    earlier AS (PARTITION BY rank, step ORDER BY end_ns, start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
ready AS (
  SELECT p.*, greatest(foreground_end_ns, least(start_ns,
    -- A call that starts as the one before it ends was queued; the time that compute did not cover says since when.
    CASE WHEN start_ns - background_end_ns < 50000 THEN end_ns - CAST(1e3 * (s.waiting_us - foreground_us) AS BIGINT) END)) AS ready_ns
  FROM placed p JOIN _steps s ON s.rank = p.rank AND s.step = p.step
  WHERE NOT is_background OR end_ns = last_end_ns
),
folded AS (
  SELECT rank, step, match_id, group_id, kind, transport, link_bytes, end_ns, ready_ns, is_background, earlier_us, transfer_us,
    CASE WHEN is_background THEN greatest(ready_ns, least(first_start_ns + CAST(1e3 * earlier_us AS BIGINT), start_ns)) ELSE start_ns END AS start_ns
  FROM ready
),
timed AS (
  SELECT *, call_timing(match_id, rank, start_ns, end_ns, step) OVER () AS timing FROM folded
)
SELECT rank, step, timing.ordinal AS ordinal, match_id, group_id, kind, transport, link_bytes, start_ns, end_ns, transfer_us,
  timing.wait_us AS wait_us, timing.gap_us AS gap_us, timing.last_rank AS last_rank,
  CASE WHEN is_background THEN earlier_us ELSE 0 END AS earlier_us,
  CASE WHEN is_background THEN (start_ns - ready_ns) / 1e3 ELSE 0 END AS backlog_us
FROM timed
