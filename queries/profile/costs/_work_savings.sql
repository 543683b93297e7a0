-- What a fixed card saves before each call: its own work there above the mean of its stage's healthy ranks,
-- but for those whose host stalled in that step.
-- With no healthy rank in the stage, a stall at the step's start comes before its first call, and the rest is spread over its work.
--
-- @columns rank BIGINT, step BIGINT, ordinal BIGINT, fix TEXT, saved_us DOUBLE
WITH healthy AS (
  SELECT h.rank FROM _healthy_ranks h LEFT ANTI JOIN _card_fixes f ON f.rank = h.rank
  WHERE NOT h.is_suspect AND h.place <= 16 AND h.stage IN (SELECT stage FROM _card_fixes)
),
usual AS (
  SELECT w.stage, w.step, w.ordinal, avg(work_us) AS work_us
  FROM healthy h JOIN _own_work w ON w.rank = h.rank
  LEFT ANTI JOIN (SELECT rank, step FROM _slow_steps WHERE cause = 'host_dispatch') s ON s.rank = w.rank AND s.step = w.step
  GROUP BY w.stage, w.step, w.ordinal
),
shares AS (
  SELECT rank, fix, step, start_us, greatest(excess_us - start_us, 0) / nullif(work_us - start_us, 0) AS share
  FROM (
    SELECT f.rank, f.fix, c.step, host_us + computing_us AS work_us, host_us - peer_host_us + computing_us - peer_computing_us AS excess_us,
      greatest(least(coalesce(preparing_us, 0) - peer_host_us, host_us - peer_host_us), 0) AS start_us
    FROM _card_fixes f JOIN _compared_steps c ON c.rank = f.rank
  )
)
SELECT w.rank, w.step, w.ordinal, s.fix,
  coalesce(w.work_us - u.work_us, w.work_us * s.share + CASE w.ordinal WHEN 0 THEN start_us * (1 - s.share) ELSE 0 END) AS saved_us
FROM shares s
JOIN _own_work w ON w.rank = s.rank AND w.step = s.step
LEFT JOIN usual u ON u.stage = w.stage AND u.step = w.step AND u.ordinal = w.ordinal
