-- The parallel role of each rank's calls, from the metadata, else from what they are. The role `unnamed` is a group that nothing describes.
--
-- @columns rank BIGINT, group_id TEXT, kind TEXT, is_p2p BOOLEAN, calls BIGINT, duration_us DOUBLE, own_us DOUBLE, link_bytes BIGINT,
--   role TEXT
WITH kinds AS (
  SELECT rank, group_id, kind, bool_or(is_p2p) AS is_p2p, sum(calls) AS calls, sum(duration_us) AS duration_us,
    sum(duration_us - coalesce(wait_us, 0)) AS own_us, sum(link_bytes) AS link_bytes
  FROM _call_totals
  GROUP BY rank, group_id, kind
)
SELECT k.*, CASE
    WHEN role ~ '^(ep|exp|tp_exp)' OR role IS NULL AND kind LIKE 'alltoall%' THEN 'expert'
    WHEN role ~ '^(dp|fsdp|replicate|shard)' THEN 'data'
    WHEN role ~ '^tp' THEN 'tensor'
    WHEN role ~ '^cp' OR is_p2p AND stages = 1 AND is_whole THEN 'context'
    WHEN role ~ '^(pp|embd|pos_embd)' OR is_p2p AND stages > 1 THEN 'pipeline'
    -- A job with one group that all ranks share has no other way to be parallel in training.
    WHEN groups = 1 AND NOT is_p2p THEN CASE WHEN serves THEN 'tensor' ELSE 'data' END
    ELSE 'unnamed'
  END AS role
FROM kinds k LEFT JOIN _groups g ON g.group_id = k.group_id
CROSS JOIN (SELECT count(DISTINCT stage) AS stages FROM _stages) CROSS JOIN (SELECT count(DISTINCT coalesce(group_id, '')) AS groups FROM _call_totals)
CROSS JOIN (SELECT pipelines_are_whole AS is_whole FROM _capture) CROSS JOIN (SELECT serves FROM _mean_step)
