-- What fixing each problem of the whole cluster saves per step once the slow cards are fixed, where all ranks' calls allow a replay.
--
-- @columns cause TEXT, lost_us DOUBLE
WITH replayed AS (
  SELECT f.fix, unnest(replay(c.match_id, c.rank, c.start_ns, c.end_ns,
    coalesce(w.fix, s.fix), coalesce(w.saved_us, s.work_us), s.fix, s.transfer_us)) AS price
  FROM _shared_fixes f
  JOIN _chain c ON c.rank = f.rank
  LEFT JOIN _shared_savings s ON s.fix = f.fix AND s.rank = c.rank AND s.step = c.step AND s.ordinal = c.ordinal
  LEFT JOIN _work_savings w ON w.rank = c.rank AND w.step = c.step AND w.ordinal = c.ordinal
  WHERE c.rank IN (SELECT rank FROM _shared_fixes)
  GROUP BY f.fix
)
SELECT fix AS cause, price['saved_us'] / steps AS lost_us FROM _step_time CROSS JOIN replayed WHERE price['fix'] = fix
