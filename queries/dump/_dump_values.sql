-- The values of each node, without checksums that cannot be trusted.
--
-- @inline
-- @columns rank BIGINT, step BIGINT, position BIGINT, node TEXT, kind TEXT, name TEXT, direction TEXT, call_index BIGINT, side TEXT,
--   slot TEXT, ordinal BIGINT, entry BIGINT, content TEXT, is_tensor BOOLEAN, type TEXT, dtype TEXT, shape TEXT, max DOUBLE, min DOUBLE,
--   mean DOUBLE, norm DOUBLE, nonfinite TEXT, finite_max DOUBLE, finite_min DOUBLE, value TEXT, group_id TEXT, requires_grad BOOLEAN,
--   data_name TEXT, recorded_inputs TEXT, elements BIGINT, md5 TEXT
SELECT t.* EXCEPT (md5), CASE WHEN stale.md5 IS NULL THEN t.md5 END AS md5
FROM _dump_stale_checksums stale
RIGHT JOIN dump_tensors t ON t.step = stale.step AND t.rank = stale.rank AND t.md5 = stale.md5
