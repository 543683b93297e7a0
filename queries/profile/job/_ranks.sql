-- The captured ranks, read once.
SELECT rank, host, host_name, stage, level, source, world_size FROM ranks
