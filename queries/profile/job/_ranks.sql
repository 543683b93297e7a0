-- The captured ranks, read once.
--
-- @columns rank BIGINT, host TEXT, host_name TEXT, stage BIGINT, level BIGINT, source TEXT, world_size BIGINT
SELECT rank, host, host_name, stage, level, source, world_size FROM ranks
