-- One run's peak on each rank: of allocated memory, and of all that the process reserved.
--
-- @columns rank BIGINT, allocated BIGINT, reserved BIGINT
SELECT rank, nullif(max(allocated_bytes) FILTER (WHERE component <> 'GE'), 0) AS allocated, nullif(max(reserved_bytes), 0) AS reserved FROM memory_usage GROUP BY rank
