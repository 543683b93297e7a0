-- What the dumps lack, read once.
--
-- @columns rank BIGINT, step BIGINT, gap TEXT, position BIGINT, node TEXT, path TEXT
SELECT * FROM dump_gaps
