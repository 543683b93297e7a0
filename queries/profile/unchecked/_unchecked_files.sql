-- Input that could not be read. The two counts wait for the last files to be read.
--
-- @into _unchecked
SELECT 1 AS place, say(CASE WHEN count(*) > 0 THEN 'unchecked.damaged' END, files => count(*), ranks => array_agg(DISTINCT rank)) AS text
FROM (SELECT DISTINCT rank, file FROM input_problems CROSS JOIN (SELECT count(*) AS reasons FROM _reasons)
  CROSS JOIN (SELECT count(*) AS culprits FROM _outside_culprit))
