-- A norm written out by hand: a mean, then a root, among vector kernels. A fused one takes about as long as one of them.
--
-- @into _opportunities
WITH marked AS (
  SELECT *, op_type ~* '^(aten::)?r?sqrt' AND
    sum(CAST(op_type ~* '^(Reduce|aten::)mean' AS BIGINT)) OVER (PARTITION BY rank, stream ORDER BY place ROWS 3 PRECEDING) > 0 AS is_root
  FROM _kernel_runs
  WHERE rank IN (SELECT DISTINCT rank FROM _sample_kernels WHERE op_type ~* '^(Reduce|aten::)mean')
),
members AS (
  SELECT *, max(CASE WHEN is_root THEN place END) OVER (PARTITION BY rank, stream ORDER BY place ROWS BETWEEN 2 PRECEDING AND 3 FOLLOWING) AS root FROM marked
),
norms AS (
  SELECT rank, sum(us) AS all_us, max(us) AS fused_us FROM members WHERE root IS NOT NULL AND is_vector GROUP BY rank, stream, root
)
SELECT 'unfused_norm' AS kind, n.rank, sum(all_us - fused_us) AS us,
  say('opportunity.unfused_norm', rank => n.rank, us => sum(all_us), norms => count(*) / CAST(max(steps) AS DOUBLE)) AS evidence, say('remedy.unfused_norm') AS remedy
FROM norms n JOIN _samples s ON s.rank = n.rank
GROUP BY n.rank
