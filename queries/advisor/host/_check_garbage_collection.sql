-- Python's garbage collector, which stops every thread. It is recorded under `gc_detect_threshold`.
--
-- @into _host_checks
SELECT 'garbage_collection' AS cause, 1 AS layer, '^gc$' AS pattern
