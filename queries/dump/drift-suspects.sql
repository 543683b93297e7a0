-- The ops by how much they add to the difference from `--baseline`, likeliest first.
-- It ranks healthy runs too: only a row with `is_origin` is a finding. Next: `drift-origin` says how far each origin reached.
--
-- @param  top          BIGINT = 20  How many ops to list.
-- @column step         BIGINT   Training step.
-- @column rank         BIGINT   Global rank.
-- @column node         TEXT     The API or module call.
-- @column module       TEXT     The module call that it ran in, or that it is.
-- @column score        DOUBLE   Its output's error over what its inputs' errors and rounding explain. Sound ops stay near 1, and an origin has 3.5 or more.
-- @column input_error  DOUBLE   As in `dump-compare`; for a backward node it includes the values of its forward.
-- @column output_error DOUBLE   As in `dump-compare`.
-- @column source       TEXT     The line of the program.
-- @column is_origin    BOOLEAN  Whether `drift-origin` takes it for an origin, or for a repeat of one.
-- @finding is_origin
-- @notes _drift_notes
SELECT s.step, s.rank, s.node, s.module, s.score, s.input_error, s.output_error, s.source, s.is_origin
FROM _drift_answerable CROSS JOIN _drift_ranking s
ORDER BY s.place
LIMIT $top
