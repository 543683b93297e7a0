-- The captured ranks, read once.
--
-- @columns rank BIGINT, host TEXT, host_name TEXT, stage BIGINT, level BIGINT, source TEXT, world_size BIGINT, chip TEXT
SELECT rank, host, host_name, stage, level, source, world_size, chip FROM ranks
