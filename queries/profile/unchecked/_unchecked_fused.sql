-- Compute inside kernels that also wait for peers.
--
-- @into _unchecked
SELECT 10 AS place, say(CASE WHEN count(*) > 0 THEN 'unchecked.fused' END, ops => array_sort(array_agg(DISTINCT op))) AS text
FROM (SELECT unnest(fused_ops) AS op FROM _model UNION ALL SELECT unnest(fused_ops) FROM _fused_ops)
