-- Retransmissions.
--
-- @into _unchecked
SELECT 9 AS place, say(CASE WHEN retries > 0 THEN 'unchecked.retries' END, retries) AS text FROM _capture
