-- The first step in which data-parallel replicas hold different values of a parameter. It needs no baseline.
-- One row for each parameter and set of replicas, earliest first; none while they agree. The dump's level must be `L0` or `mix`.
--
-- @column step      BIGINT    The first dumped step in which they differ. The cause lies before it, as in the last optimizer step.
-- @column parameter TEXT      The module's path and the parameter's name.
-- @column ranks     BIGINT[]  Those that differ from most of the replicas; all of them if there is no majority, as in a pair.
-- @column replicas  BIGINT[]  The ranks that should hold the same values.
-- @column node      TEXT      The module call that used it.
-- @finding
-- @notes _replica_notes
WITH
held AS (
  SELECT
    p.*, s.lowest, count(*) OVER same_parameter AS holders,
    concat(p.figures, CASE WHEN count(p.md5) OVER same_parameter = count(*) OVER same_parameter THEN p.md5 END) AS content
  FROM _replica_sets s JOIN _replica_parameters p ON p.rank = s.rank AND p.kind = s.kind
  WINDOW same_parameter AS (PARTITION BY p.step, p.parameter, s.lowest)
),
parted AS (
  SELECT
    step, parameter, lowest, min(position) AS position, min(node) AS node, array_sort(array_agg(rank)) AS replicas,
    array_sort(array_agg(rank) FILTER (WHERE 2 * alike <= holders)) AS ranks
  FROM (SELECT *, count(*) OVER (PARTITION BY step, parameter, lowest, content) AS alike FROM held)
  WHERE alike < holders GROUP BY step, parameter, lowest
),
checked AS (
  SELECT parameters
  FROM (SELECT count(*) AS parameters FROM _replica_parameters)
  CROSS JOIN (SELECT count(*) AS compared FROM held WHERE holders > 1)
  CROSS JOIN (SELECT count(*) AS dumps FROM dump_files)
  WHERE fail_with(CASE WHEN dumps > 0 AND compared = 0 THEN
    say('dump.cannot_tell', why => say(CASE parameters WHEN 0 THEN 'replica.no_parameters' ELSE 'replica.none' END))
  END)
)
SELECT step, parameter, ranks, replicas, node
FROM checked CROSS JOIN (SELECT *, min(step) OVER (PARTITION BY parameter, lowest) AS first FROM parted)
WHERE step = first
ORDER BY step, position, parameter, lowest
