-- What `replica-drift` compared, and what it could not.
--
-- @columns note TEXT
WITH
sets AS (SELECT rank, count(*) OVER (PARTITION BY kind, lowest) > 1 AS has_replica, kind, lowest FROM _replica_sets),
alone AS (SELECT DISTINCT p.rank, p.kind FROM _replica_parameters p LEFT ANTI JOIN sets s ON s.rank = p.rank AND s.kind = p.kind AND s.has_replica),
compared AS (SELECT DISTINCT rank FROM sets WHERE has_replica)
SELECT note FROM (
  SELECT 1 AS place, say('replica.compared', sets => count(*), example => arg_min(ranks, lowest)) AS note
  FROM (
    SELECT DISTINCT lowest, array_sort(array_agg(rank)) AS ranks FROM sets WHERE has_replica GROUP BY kind, lowest
  ) HAVING count(*) > 0
  UNION ALL
  SELECT 2, say('replica.alone', ranks => array_agg(DISTINCT f.rank))
  FROM _dump_files f LEFT ANTI JOIN compared c ON c.rank = f.rank HAVING count(*) > 0
  UNION ALL
  SELECT 3, say('replica.sharded', example => min(a.kind)) FROM alone a JOIN compared c ON c.rank = a.rank HAVING count(*) > 0
) ORDER BY place
