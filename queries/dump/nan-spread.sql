-- How a NaN or an infinity spread: one row for each step and rank that it reached, earliest first.
--
-- @column step        BIGINT  Training step.
-- @column rank        BIGINT  The rank reached.
-- @column node        TEXT    The first call there that had the value.
-- @column from_rank   BIGINT  The rank that it came from: `rank` itself if from an earlier step; NULL at an origin, or if not recorded.
-- @column from_node   TEXT    The call that it came from.
-- @column hop         BIGINT  How many transfers between ranks lie between the origin and here; 0 at the origin.
--   An estimate if the way leads through ranks that were not dumped.
-- @column via         TEXT    `origin`, `communication`, `earlier step`, or `unrecorded` (from a rank that was not dumped, or by DDP's own all-reduce).
-- @column origin_step BIGINT  The step of its row in `nan-origin`; NULL if the way back is not recorded.
-- @column origin_rank BIGINT  That row's rank.
-- @column origin_node TEXT    That row's node.
-- @finding
-- @notes _nan_notes
SELECT
  a.step, a.rank, a.node, a.from_rank, a.from_node, a.hop, a.via, o.step AS origin_step, o.rank AS origin_rank, o.node AS origin_node
FROM _nan_answerable
CROSS JOIN (SELECT *, row_number() OVER (PARTITION BY step, rank ORDER BY turn) AS nth FROM _nan_arrivals) a
LEFT JOIN _nan_origins o ON o.turn = a.lead
WHERE a.nth = 1
ORDER BY a.step, a.is_indirect, a.turn
