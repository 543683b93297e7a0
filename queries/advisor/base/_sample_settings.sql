-- The profiler's options and the environment of the ranks that are looked into.
--
-- @columns rank BIGINT, name TEXT, value TEXT
SELECT rank, name, value FROM profiler_settings WHERE rank IN (SELECT rank FROM _samples) AND value IS NOT NULL
