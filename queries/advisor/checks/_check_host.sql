-- Each cause of waiting for the host. Recording stacks slows the host itself, so it casts doubt on all of them.
--
-- @into _opportunities
SELECT cause AS kind, CASE WHEN cause NOT IN ('launch_overhead', 'host_stall') THEN first_value(name) OVER (PARTITION BY cause ORDER BY us DESC, f.rank) END AS culprit,
  f.rank, us, evidence, say('remedy.' || topic) AS remedy, source,
  CAST(is_traced AS BIGINT) + CAST(NOT is_timed AND cause <> 'launch_overhead' AS BIGINT) AS doubts, cause IN ('launch_overhead', 'host_stall') OR NOT is_timed AS is_ideal,
  CASE WHEN cause = 'launch_overhead' THEN 'launch ahead' ELSE 'host less' END AS change,
  CASE WHEN cause = 'launch_overhead' THEN $long_gap_us ELSE us * steps END AS amount
FROM _host_findings(for_verdict => false) f JOIN _samples s ON s.rank = f.rank
