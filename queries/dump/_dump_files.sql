-- The ranks and steps that have records, read once.
--
-- @columns rank BIGINT, step BIGINT, task TEXT, level TEXT, framework TEXT, nodes BIGINT, dump_data_dir TEXT, path TEXT,
--   has_checksums BOOLEAN
SELECT * FROM dump_files WHERE nodes > 0
