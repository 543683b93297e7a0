-- A host that waits for its card loses its lead. The cost is the gap that follows, up to the length of the wait.
--
-- @into _host_checks
SELECT 'sync' AS cause, 5 AS layer, 'Synchronize(Stream|Device|Event)|(Stream|Device|Event)Synchronize|^aten::(item|_local_scalar_dense|nonzero)$' AS pattern
