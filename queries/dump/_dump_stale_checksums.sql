-- The checksums that cannot be trusted.
--
-- On a CPU, msprobe 26 computes checksums in the background, from memory that the program may have overwritten by then.
-- Such a checksum often also stands beside other statistics. Once a run shows that, none counts whose tensor is changed in place.
--
-- @columns step BIGINT, rank BIGINT, md5 TEXT
WITH
tensors AS (
  SELECT
    step, rank, md5, max, min,
    bool_or(
      direction = 'backward' OR node LIKE '%Distributed.%'
      OR (side = 'input' AND kind = 'api' AND (slot = 'out' OR (ordinal = 0 AND regexp_like(name, '[^_]_$|^__(i[a-z]+|setitem)__$'))))
    ) OVER (PARTITION BY step, rank, max, min, norm) AS is_changed
  FROM dump_tensors
  WHERE rank IN (SELECT rank FROM _dump_files WHERE has_checksums IS NOT FALSE) AND md5 IS NOT NULL AND max IS NOT NULL
),
sums AS (
  SELECT step, rank, md5, count(DISTINCT max) > 1 OR count(DISTINCT min) > 1 AS is_wrong, bool_or(is_changed) AS is_changed
  FROM tensors GROUP BY step, rank, md5
)
SELECT step, rank, md5 FROM (SELECT *, bool_or(is_wrong) OVER () AS is_racing FROM sums) WHERE is_wrong OR (is_racing AND is_changed)
