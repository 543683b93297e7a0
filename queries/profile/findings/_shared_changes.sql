-- Slowness that moves goes, work that moves is spread evenly, and hosts that stall together do not.
--
-- @into _changes
SELECT 'moving ' || s.part AS fix, 1 AS level, change, s.rank, s.step, amount
FROM _moving m JOIN _slow_steps s ON s.part = m.part
WHERE NOT stays AND s.part <> 'load'
UNION ALL
SELECT 'uneven work', 1, 'even', rank, NULL AS step, CASE WHEN has_experts THEN $routing_left END FROM _turn_taking CROSS JOIN _model WHERE has_kernels
UNION ALL
SELECT 'stage stall', 1, 'host less', c.rank, step, peer_host_us - least_us
FROM (SELECT *, min(peer_host_us) OVER (PARTITION BY replica, step) AS least_us FROM _compared_steps) c JOIN _stage_loads l ON l.stage = c.stage
WHERE array_has(stalled_steps, mark)
UNION ALL
SELECT 'shared stall', 2, 'host less', rank, r.step, shared_us + CASE WHEN is_set_aside THEN host_us - peer_host_us ELSE 0 END
FROM _shared_stalls s JOIN _referred_steps r ON r.step = s.step
