-- All hosts stall in some steps. A step that was set aside is lost in full.
--
-- @into _claims
WITH stalls AS (
  SELECT array_sort(array_agg(DISTINCT mark)) AS steps, array_agg(step) AS rounds, sum(CASE WHEN is_set_aside THEN longer_us ELSE shared_us END) AS lost_us,
    max(shared_us) AS shared_us, array_agg(step) FILTER (WHERE is_set_aside) AS set_aside, max(shared_us / (usual_us + shared_us)) AS share
  FROM _shared_stalls
  HAVING count(*) > 0
)
SELECT 'cluster' AS scope, 'host_dispatch' AS cause, 'host_gaps' AS reason, s.steps, lost_us / c.steps AS excess_us, 'shared stall' AS fix,
  c.steps AS priced_steps, 0 AS doubts, true AS is_certain, 'shared_stall' AS topic, say('found.shared_stall', rounds, shared_us) AS headline,
  concat_ws(' ', say('evidence.shared_stall', rounds, shared_us, share), say(CASE WHEN set_aside IS NOT NULL THEN 'evidence.set_aside' END, set_aside)) AS evidence
FROM _capture c CROSS JOIN stalls s
