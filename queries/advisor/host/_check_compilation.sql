-- Operators that are compiled as the job runs.
--
-- @into _host_checks
SELECT 'compilation' AS cause, 2 AS layer, '^(acl)?opCompile|^_compile\.compile_inner|^(cu|hip)ModuleLoad' AS pattern
