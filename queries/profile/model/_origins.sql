-- Each rank's part in each meeting, with the rank that its lateness goes back to.
--
-- @columns rank BIGINT, step BIGINT, group_id TEXT, match_id BIGINT, last_rank BIGINT, wait_us DOUBLE, origin_rank BIGINT
WITH meetings AS (
  SELECT rank, stage, m.match_id AS match_id, coalesce(m.step, -1) AS step, m.group_id AS group_id, m.start_ns AS start_ns, m.end_ns AS end_ns,
    m.own_us AS own_us, call_timing(m.match_id, rank, m.start_ns, m.end_ns, m.step) OVER () AS timing
  FROM (SELECT rank, stage, unnest(meetings_of(track)) AS m FROM _model)
),
compared AS (
  SELECT *, own_us - faster_half_median(own_us) OVER (PARTITION BY stage, step, timing.ordinal) AS excess_us FROM meetings
)
SELECT rank, step, group_id, match_id, timing.last_rank AS last_rank, timing.wait_us AS wait_us,
  late_by_own_doing(match_id, rank, start_ns, end_ns, step, excess_us, $explains) OVER () AS origin_rank
FROM compared
