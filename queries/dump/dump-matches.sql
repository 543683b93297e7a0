-- Every communication call with each of its partners on other ranks: one row per directed pair.
-- A payload that differs is a finding. Next: `dump-unmatched` lists the calls that have no partner.
--
-- @column step                 BIGINT   Training step.
-- @column rank                 BIGINT   Global rank.
-- @column node                 TEXT     The call.
-- @column peer_rank            BIGINT   The partner's rank.
-- @column peer_node            TEXT     The partner's call.
-- @column communications_type  TEXT     `send`, `receive` or `send_receive`, as `rank` sees it; `send_receive` too where two batches swap messages.
-- @column payload_agrees       BOOLEAN  Whether both record the same dtype, shape, Max, Min, Mean and Norm; NaN equals NaN.
--   NULL where the dumper's record is unreliable, or the two are not meant to hold the same values.
-- @column peer_overflow_level  TEXT     The partner's level in `dump-overflow`, if it has one.
-- @column peer_precision_index DOUBLE   The partner's index in `dump-compare`; NULL without `--baseline`.
-- @column payload_differs      BOOLEAN  True where `payload_agrees` is false.
-- @finding payload_differs
WITH
pairs AS (
  SELECT step, rank, position, node, peer_rank, peer_position, peer_node, communications_type, payload_agrees
  FROM _dump_pairs WHERE node NOT LIKE '%.batch_isend_irecv.%' OR peer_node NOT LIKE '%.batch_isend_irecv.%'
  UNION ALL
  -- Two batches may share several messages.
  SELECT
    step, rank, position, node, peer_rank, peer_position, peer_node,
    CASE max(communications_type) WHEN min(communications_type) THEN min(communications_type) ELSE 'send_receive' END,
    CASE WHEN NOT bool_and(payload_agrees) THEN false WHEN count(payload_agrees) = count(*) THEN true END
  FROM _dump_pairs WHERE node LIKE '%.batch_isend_irecv.%' AND peer_node LIKE '%.batch_isend_irecv.%'
  GROUP BY step, rank, position, node, peer_rank, peer_position, peer_node
),
levels AS (SELECT step, rank, position, overflow_level FROM _dump_overflow_levels(calls_only => true))
SELECT
  p.step, p.rank, p.node, p.peer_rank, p.peer_node, p.communications_type, p.payload_agrees,
  l.overflow_level AS peer_overflow_level, i.precision_index AS peer_precision_index, p.payload_agrees IS FALSE AS payload_differs
-- The small sides come first, since a join holds its left side in memory.
FROM _dump_precision i
RIGHT JOIN (levels l RIGHT JOIN pairs p ON l.step = p.step AND l.rank = p.peer_rank AND l.position = p.peer_position)
  ON i.step = p.step AND i.rank = p.peer_rank AND i.position = p.peer_position
ORDER BY p.step, p.rank, p.position, p.peer_rank, p.peer_position
