-- The allocator goes to the driver, since its cache has no block that fits.
--
-- @into _host_checks
SELECT 'allocator' AS cause, 3 AS layer, '^(aclrt|rt|cuda|hip|Dev|Host)(Malloc|Free|MapMem|UnmapMem|ReserveMemAddress)' AS pattern
