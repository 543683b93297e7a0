-- msprobe's overflow levels: every node that took or gave a non-finite value, or whose norm jumped.
-- `critical` also marks receivers, enclosing modules and masks. Next: `nan-origin` finds where the value began.
--
-- @column step              BIGINT  Training step.
-- @column rank              BIGINT  Global rank.
-- @column node              TEXT    The API or module call.
-- @column overflow_level    TEXT    `critical` (only the output is non-finite), `high` (both are, or a jump) or `medium` (only the input is).
-- @column reason            TEXT    The rule that set the level.
-- @column module            TEXT    The module call that it ran in.
-- @column nonfinite_inputs  TEXT[]  Positions or keywords of the non-finite inputs.
-- @column nonfinite_outputs TEXT[]  Positions of the non-finite outputs.
-- @column input_norm        DOUBLE  The largest input Norm.
-- @column output_norm       DOUBLE  The largest output Norm.
-- @column position          BIGINT  Its place in the rank's step.
-- @finding
SELECT
  l.step, l.rank, l.node, l.overflow_level, l.reason, s.parent AS module,
  l.nonfinite_inputs, l.nonfinite_outputs, l.input_norm, l.output_norm, l.position
FROM _dump_overflow_levels l
LEFT JOIN dump_structure s ON s.step = l.step AND s.rank = l.rank AND s.node = l.node
ORDER BY l.step, l.rank, l.position
