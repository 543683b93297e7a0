-- The notes of `dump-compare`.
--
-- @columns note TEXT
SELECT note FROM (
  SELECT 1 AS place, note FROM _dump_compare_notes
  UNION ALL
  SELECT 2, say('drift.all_close', c.close, m.tolerance)
  FROM (SELECT count(*) FILTER (WHERE status = 'close') AS close, count(*) FILTER (WHERE status = 'differs') AS far FROM _dump_compared) c
  CROSS JOIN _dump_mode m WHERE c.close > 0 AND c.far = 0
) ORDER BY place, note
