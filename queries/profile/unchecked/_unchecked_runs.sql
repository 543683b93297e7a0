-- Ranks whose clocks are far apart.
--
-- @into _unchecked
SELECT 14 AS place, say(CASE WHEN NOT are_two THEN 'unchecked.one_run' END, later, apart_minutes) AS text FROM _runs
