-- What fixing each problem of the whole cluster saves per step, where all ranks' calls allow a replay.
WITH replayed AS (
  SELECT f.fix, replay(c.match_id, c.rank, c.start_ns, c.end_ns, s.fix, s.work_us, s.fix, s.transfer_us) AS prices
  FROM _shared_fixes f
  JOIN _chain c ON c.rank = f.rank
  LEFT JOIN _shared_savings s ON s.fix = f.fix AND s.rank = c.rank AND s.step = c.step AND s.ordinal = c.ordinal
  WHERE c.rank IN (SELECT rank FROM _shared_fixes)
  GROUP BY f.fix
)
SELECT fix AS cause, prices[1]['saved_us'] / steps AS lost_us FROM _step_time CROSS JOIN replayed
