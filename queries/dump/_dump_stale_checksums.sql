-- Checksums that one rank recorded for tensors with different extremes.
--
-- @columns step BIGINT, rank BIGINT, md5 TEXT
SELECT step, rank, md5 FROM dump_tensors WHERE md5 IS NOT NULL
GROUP BY step, rank, md5
HAVING count(DISTINCT max) > 1 OR count(DISTINCT min) > 1
