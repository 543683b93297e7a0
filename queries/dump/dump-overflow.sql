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
WITH checked AS (
  SELECT found
  FROM (SELECT count(*) AS found FROM _dump_overflow_levels) CROSS JOIN _nan_blind
  CROSS JOIN (SELECT CASE WHEN count(*) > 0 THEN say('nan.flags_only') END AS flags FROM _dump_gaps WHERE gap = 'flags only')
  WHERE fail_with(CASE WHEN found = 0 AND coalesce(why, flags) IS NOT NULL THEN say('dump.cannot_tell', why => coalesce(why, flags)) END)
)
SELECT
  l.step, l.rank, l.node, l.overflow_level, l.reason, s.parent AS module,
  l.nonfinite_inputs, l.nonfinite_outputs, l.input_norm, l.output_norm, l.position
FROM checked CROSS JOIN _dump_overflow_levels l
LEFT JOIN dump_structure s ON s.step = l.step AND s.rank = l.rank AND s.node = l.node
ORDER BY l.step, l.rank, l.position
