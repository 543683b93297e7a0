-- What each call gains if the stalls that move are removed, the work that moves is spread evenly, or all links run at the usual rate.
--
-- @columns fix TEXT, rank BIGINT, step BIGINT, ordinal BIGINT, work_us DOUBLE, transfer_us DOUBLE
WITH work AS (
  SELECT f.fix, w.rank, w.step, w.stage, w.ordinal, w.work_us, s.rank IS NOT NULL AS is_slow
  FROM _shared_fixes f
  JOIN _own_work w ON w.rank = f.rank
  LEFT ANTI JOIN _suspects blamed ON blamed.rank = w.rank
  LEFT JOIN _slow_steps s ON s.rank = w.rank AND s.step = w.step AND s.cause = f.fix
  WHERE f.fix <> 'slow_link' AND w.rank IN (SELECT rank FROM _shared_fixes WHERE fix <> 'slow_link')
)
SELECT fix, rank, step, ordinal,
  CASE WHEN fix = 'compute' THEN work_us - avg(work_us) OVER peers
    WHEN is_slow THEN work_us - avg(work_us) FILTER (WHERE NOT is_slow) OVER peers END AS work_us,
  CAST(NULL AS DOUBLE) AS transfer_us
FROM work
WINDOW peers AS (PARTITION BY fix, stage, step, ordinal)
UNION ALL
SELECT 'slow_link', c.rank, c.step, c.ordinal, NULL, p.excess_us + least(backlog_us, earlier_us * p.excess_us / nullif(transfer_us, 0))
FROM _pattern_calls p JOIN _chain c ON c.rank = p.rank AND c.match_id = p.match_id
WHERE c.rank IN (SELECT rank FROM _shared_fixes WHERE fix = 'slow_link')
