-- Each rank's peak of allocated memory, and who holds it. A rank's `bytes` add up to its peak. It needs `profile_memory`.
--
-- @column rank   BIGINT Global rank.
-- @column peak_allocated_bytes BIGINT The most that tensors took.
-- @column holder TEXT   The op that allocated the blocks; `before the capture` for weights, optimizer state and all else that was there already;
--                       `others` for the small holders together.
-- @column module TEXT   The module that the op ran in, where that was recorded.
-- @column bytes  BIGINT What it holds at the peak.
-- @column blocks BIGINT In how many blocks.
-- @column fragmentation_bytes BIGINT What the allocator had reserved at the peak, and not given out.
-- @column outside_bytes BIGINT What the process holds besides the allocator's.
-- @column hccl_bytes BIGINT HCCL's buffers, which are part of that.
-- @notes _memory_notes
WITH live AS (
  SELECT a.rank, name, bytes, start_ns
  FROM memory_allocations a JOIN _memory_peaks p ON p.rank = a.rank
  WHERE start_ns <= peak_ns AND coalesce(end_ns > peak_ns, true) AND coalesce(name, '') NOT LIKE 'cann::%'
),
placed AS (
  SELECT *, last_value(CASE WHEN bytes IS NULL THEN coalesce(module, '') END) IGNORE NULLS OVER (PARTITION BY rank ORDER BY start_ns, bytes NULLS FIRST) AS around
  FROM (
    SELECT * FROM live
    UNION ALL BY NAME
    SELECT rank, start_ns, module FROM framework_ops
    WHERE kind = 'op' AND rank IN (SELECT rank FROM profiler_settings WHERE name IN ('with_stack', 'with_modules') AND value = 'true'))
),
holders AS (
  SELECT rank, name, nullif(around, '') AS module, sum(bytes) AS bytes, count(*) AS blocks FROM placed WHERE bytes IS NOT NULL GROUP BY 1, 2, 3
),
shown AS (
  SELECT p.rank, CASE WHEN is_shown THEN name ELSE 'others' END AS holder, CASE WHEN is_shown THEN module END AS module, sum(bytes) AS bytes, sum(blocks) AS blocks
  FROM (SELECT h.*, bytes >= $shown_holder * allocated_bytes AND name IS NOT NULL AS is_shown FROM holders h JOIN _memory_peaks USING (rank)) p
  GROUP BY 1, 2, 3
  UNION ALL
  SELECT p.rank, 'before the capture', NULL AS module, max(allocated_bytes) - coalesce(sum(bytes), 0), NULL AS blocks
  FROM _memory_peaks p LEFT JOIN live l ON l.rank = p.rank GROUP BY p.rank
)
SELECT s.rank, allocated_bytes AS peak_allocated_bytes, holder, module, bytes, blocks, reserved_bytes - allocated_bytes AS fragmentation_bytes,
  CASE WHEN outside_bytes >= 0 THEN outside_bytes END AS outside_bytes, hccl_bytes
FROM shown s JOIN _memory_peaks p ON p.rank = s.rank
LEFT JOIN (SELECT rank, max(reserved_bytes) AS hccl_bytes FROM memory_components WHERE component = 'HCCL' GROUP BY rank) c ON c.rank = s.rank
WHERE bytes <> 0
ORDER BY allocated_bytes DESC, s.rank, bytes DESC, holder, module
