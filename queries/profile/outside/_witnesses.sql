-- The ranks whose waits are read, if a rank that was not captured is late.
--
-- @columns rank BIGINT
SELECT rank FROM _outside_delay CROSS JOIN _stages ORDER BY rank LIMIT 64
