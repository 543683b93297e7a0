-- The op that first made a NaN or an infinity, found by following matched communication across ranks.
-- One row for each independent origin, earliest first; none on a healthy run. Receivers, enclosing modules, uninitialised
-- buffers and attention masks are not origins. Next: `nan-spread` shows each rank that the value reached.
--
-- @column step          BIGINT    Training step.
-- @column rank          BIGINT    Global rank.
-- @column node          TEXT      The call that made the value.
-- @column module        TEXT      The module call that it ran in, or that it is.
-- @column value         TEXT      `nan`, `inf` or `-inf`.
-- @column cause         TEXT      `computed` from sound inputs; `communication`: finite data was sent, and this arrived;
--   `input`: it came from something that was not recorded; `peer not dumped`: it came, or may have come, from a rank that
--   has no dump. This is no origin, and comes last in its step.
-- @column source        TEXT      The line of the program.
-- @column occurrences   BIGINT    How often this op made one in this step, as in several micro-batches.
-- @column ranks_reached BIGINT[]  The ranks that the value reached, with its own.
-- @column spread        TEXT      The first eight hops, as `FROM -> TO (receiving call)`; NULL if it stayed on its rank.
--   `?` is one of several ranks that were not dumped.
-- @column stack         TEXT[]    The Python stack, innermost frame first; NULL without `--complete-stack`.
-- @finding
-- @notes _nan_notes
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
  o.occurrences, r.ranks_reached, w.spread, o.stack
FROM origins o
LEFT JOIN reach r ON r.lead = o.lead
LEFT JOIN ways w ON w.lead = o.lead
WHERE o.turn = o.lead
ORDER BY o.step, o.cause = 'peer not dumped', o.turn
