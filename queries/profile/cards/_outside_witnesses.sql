-- The captured ranks whose waits are opened to name a late rank outside the capture.
--
-- @columns rank BIGINT
SELECT rank FROM _outside_delay CROSS JOIN _stages ORDER BY rank LIMIT 64
