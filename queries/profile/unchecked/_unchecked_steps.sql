-- Too few steps.
--
-- @into _unchecked
SELECT 13 AS place, say(CASE WHEN rounds < $enough_steps THEN 'unchecked.few_steps' END, rounds, enough => $enough_steps) AS text FROM _step_time
