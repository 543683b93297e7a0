-- One row: the first origin of a difference from `--baseline`, and how many there are. No row without a baseline.
--
-- @column origins BIGINT How many independent origins there are.
-- @column step    BIGINT The first one's step; NULL if there is none.
-- @column rank    BIGINT Its rank.
-- @column node    TEXT   Its call.
-- @column cause   TEXT   Its cause.
-- @optional-baseline
WITH placed AS (SELECT *, row_number() OVER (ORDER BY step, cause = 'peer not dumped', rank, node) AS place FROM drift_origin)
SELECT count(*) AS origins, min(step) AS step, first_value(rank ORDER BY place) AS rank, first_value(node ORDER BY place) AS node,
  first_value(cause ORDER BY place) AS cause
FROM placed
