-- Each node's precision index, if there is a baseline.
--
-- @column step            BIGINT  Training step.
-- @column rank            BIGINT  Global rank.
-- @column position        BIGINT  The node's place in the rank's step.
-- @column precision_index DOUBLE  As in `dump-compare`.
-- @optional-baseline
SELECT step, rank, position, precision_index FROM _dump_compared
