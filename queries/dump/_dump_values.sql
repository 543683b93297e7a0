-- The values of each node, without checksums that are shown to be wrong.
--
-- On a CPU, msprobe 26 computes checksums in the background, from memory that the program may have overwritten by then.
-- Such a checksum also stands beside other statistics.
--
-- @inline
SELECT t.* EXCEPT (md5), CASE WHEN stale.md5 IS NULL THEN t.md5 END AS md5
FROM _dump_stale_checksums stale
RIGHT JOIN dump_tensors t ON t.step = stale.step AND t.rank = stale.rank AND t.md5 = stale.md5
