-- Ranks without a record of their memory, or of its blocks.
--
-- @columns note TEXT
WITH reasons AS (
  SELECT r.rank, CASE WHEN p.rank IS NULL THEN 'efficiency.no_memory' WHEN a.rank IS NULL THEN 'efficiency.no_blocks' END AS why
  FROM _ranks r LEFT JOIN _memory_peaks p ON p.rank = r.rank LEFT JOIN (SELECT DISTINCT rank FROM memory_allocations) a ON a.rank = r.rank
)
SELECT say(why, ranks => array_agg(rank)) AS note FROM reasons WHERE why IS NOT NULL GROUP BY why
