-- One row: whether MindSpore ran the job. Old dumps name no framework, but their nodes show it.
--
-- @columns is_mindspore BOOLEAN
SELECT files + nodes > 0 AS is_mindspore
FROM (SELECT count(*) AS files FROM _dump_files WHERE framework IN ('mindspore', 'mindtorch'))
CROSS JOIN (SELECT count(*) AS nodes FROM _dump_scopes WHERE prefix IN ('Cell', 'Primitive') OR prefix LIKE 'Mint%')
