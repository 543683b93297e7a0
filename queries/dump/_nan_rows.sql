-- The rows of `nan-origin`, without its refusal of dumps that would show none.
--
-- @columns step BIGINT, rank BIGINT, node TEXT, module TEXT, value TEXT, cause TEXT, source TEXT, occurrences BIGINT,
--   ranks_reached BIGINT[], spread TEXT, stack TEXT[], turn BIGINT
WITH
hops AS (
  SELECT *, row_number() OVER (PARTITION BY lead ORDER BY step, is_indirect, turn) AS nth
  FROM _nan_arrivals WHERE via = 'communication' OR is_from_undumped
),
ways AS (
  SELECT lead, string_agg(concat(coalesce(CAST(from_rank AS TEXT), '?'), ' -> ', rank, ' (', node, ')'), ', ' ORDER BY nth) AS spread
  FROM hops WHERE nth <= $hops_shown GROUP BY lead
),
reach AS (SELECT lead, array_sort(array_agg(DISTINCT rank)) AS ranks_reached FROM _nan_arrivals GROUP BY lead),
origins AS (SELECT *, count(*) OVER (PARTITION BY lead) AS occurrences FROM _nan_origins)
SELECT
  o.step, o.rank, o.node, o.module, CASE o.severity WHEN 1 THEN '-inf' WHEN 2 THEN 'inf' ELSE 'nan' END AS value, o.cause, o.source,
  o.occurrences, r.ranks_reached, w.spread, o.stack, o.turn
FROM origins o
LEFT JOIN reach r ON r.lead = o.lead
LEFT JOIN ways w ON w.lead = o.lead
WHERE o.turn = o.lead
