-- What the checks found on the sampled ranks, for the fixes that may save enough on any of them.
--
-- @columns kind TEXT, culprit TEXT, rank BIGINT, us DOUBLE, evidence TEXT, remedy TEXT, source TEXT, doubts BIGINT, is_ideal BOOLEAN,
--   change TEXT, amount DOUBLE, op_types TEXT[], shapes TEXT[], role TEXT, is_priced BOOLEAN, ranks BIGINT[], fix TEXT, step_us DOUBLE,
--   steps BIGINT
SELECT o.*, concat(kind, '/', culprit) AS fix, step_us, steps
FROM _mean_step CROSS JOIN _opportunities o
WHERE us > 0
QUALIFY max(us) OVER (PARTITION BY kind, culprit) >= $min_saving * step_us
