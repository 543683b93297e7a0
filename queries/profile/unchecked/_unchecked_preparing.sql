-- Preparing that all ranks share, where no kernels show whether the card was idle in it.
--
-- @into _unchecked
SELECT 12 AS place, say(CASE WHEN min(preparing_us) > $host_bound_share * max(span_us) THEN 'unchecked.preparing' END, us => min(preparing_us)) AS text
FROM _step_time t CROSS JOIN _steps
WHERE NOT is_modelled OR t.rounds = 1
