-- One row: why a NaN may not show in the dumps; NULL if it would.
--
-- @columns why TEXT
SELECT CASE min(gap) WHEN 'no statistics' THEN say('nan.no_statistics', dumps => count(*), example => min(path))
  WHEN 'null statistics' THEN say('nan.null_statistics', dumps => count(*), example => min(path)) END AS why
FROM (SELECT *, min(gap) OVER () AS worst FROM _dump_gaps WHERE gap IN ('no statistics', 'null statistics')) WHERE gap = worst
