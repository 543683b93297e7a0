-- Each node against the same node of `--baseline`, over all steps and ranks that both runs have.
-- Saved tensors or checksums are compared if both have them, and otherwise statistics. Next: `drift-origin` finds where a difference began.
--
-- @param  complete_stack  BOOLEAN = false  Give the whole Python stack in `stack`.
-- @column step            BIGINT   Training step.
-- @column rank            BIGINT   Global rank.
-- @column node            TEXT     The API or module call.
-- @column baseline_node   TEXT     Its counterpart; NULL if unpaired.
-- @column status          TEXT     `equal`, `close` (within the tolerance), `differs` or `unpaired`.
-- @column precision_index DOUBLE   msprobe 1.2.2's index. Statistics: the largest relative error of an output's Max, Min, Mean or Norm, at most 1;
--   a NaN on one side only gives 1. md5: 1 if all values agree, else 0.
-- @column input_error     DOUBLE   The largest error of an input or parameter, 0 to 1: of its Norm, or of its Max, Min or Mean against its largest element.
--   With saved tensors, also of any element and of the whole. 1e-30 if only a checksum differs.
-- @column output_error    DOUBLE   The same for outputs and gradients.
-- @column mode            TEXT     `statistics`, `md5`, `tensors`, or `statistics of a tensor dump` whose files are not there.
-- @column reason          TEXT     Why it is unpaired.
-- @column module          TEXT     The module call that it ran in.
-- @column source          TEXT     The line of the program.
-- @column stack           TEXT[]   The Python stack, innermost frame first; NULL without `--complete-stack`.
-- @column differs         BOOLEAN  True where `status` is `differs`.
-- @finding differs
-- @notes _dump_status_notes
SELECT
  c.step, c.rank, node, baseline_node, status, precision_index, input_error, output_error, mode, why_unpaired AS reason,
  parent AS module, source, stack, status = 'differs' AS differs
FROM _dump_stacks s RIGHT JOIN _dump_compared c ON s.step = c.step AND s.rank = c.rank AND s.position = c.position
ORDER BY c.step, c.rank, c.position
