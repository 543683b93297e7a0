-- Each load that a plan is made for or checked on. A pack of an older release has only their sum.
--
-- @columns load TEXT, role TEXT, layer BIGINT, logical_expert BIGINT, tokens DOUBLE
SELECT load, role, layer, logical_expert, tokens FROM expert_load_files
UNION ALL
SELECT load, 'plan' AS role, layer, logical_expert, tokens
FROM expert_setup CROSS JOIN (SELECT count(*) AS listed FROM expert_load_files) CROSS JOIN expert_load
WHERE listed = 0
