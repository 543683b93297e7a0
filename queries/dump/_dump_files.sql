-- The ranks and steps that have records, read once.
SELECT * FROM dump_files WHERE nodes > 0
