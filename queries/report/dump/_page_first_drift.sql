-- One row: the first origin of a difference from `--baseline`, and how many there are. No row without a baseline.
--
-- @column origins BIGINT How many independent origins there are.
-- @column step    BIGINT The first one's step; NULL if there is none.
-- @column rank    BIGINT Its rank.
-- @column node    TEXT   Its call.
-- @optional-baseline
SELECT count(*) AS origins, min(step) AS step, first_value(rank ORDER BY step, rank, node) AS rank,
  first_value(node ORDER BY step, rank, node) AS node
FROM drift_origin
