-- Each rank's peak in PyTorch's allocator, and what else the process holds.
--
-- @columns rank BIGINT, allocated_bytes BIGINT, peak_ns BIGINT, reserved_bytes BIGINT, outside_bytes BIGINT
SELECT rank, max(allocated_bytes) AS allocated_bytes, first_value(timestamp_ns ORDER BY allocated_bytes DESC NULLS LAST, timestamp_ns) AS peak_ns,
  first_value(reserved_bytes ORDER BY allocated_bytes DESC NULLS LAST, timestamp_ns) AS reserved_bytes,
  max(reserved_bytes) FILTER (WHERE component = 'APP') - max(reserved_bytes) FILTER (WHERE component <> 'APP') AS outside_bytes
FROM memory_usage
WHERE component <> 'GE'
GROUP BY rank
HAVING max(allocated_bytes) > 0
