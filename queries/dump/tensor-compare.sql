-- Each saved tensor against the same one of `--baseline`, element by element.
-- It needs two dumps of the task `tensor`. Next: `drift-origin` finds where a difference began, from the same files.
--
-- @param  tolerance DOUBLE = NULL  The relative error from which an element is counted. Default: 0.001.
-- @column step                      BIGINT   Training step.
-- @column rank                      BIGINT   Global rank.
-- @column node                      TEXT     The API or module call.
-- @column tensor                    TEXT     Which of its values, such as `input.0`, `output.0` or `parameter.weight`.
-- @column cosine                    DOUBLE   Cosine similarity; NULL if one is all zeros, or has a NaN or an infinity that the other lacks.
-- @column max_abs_error             DOUBLE   The largest error of an element; infinite if only one side has a NaN or an infinity there.
-- @column share_within_tolerance    DOUBLE   The share of elements whose relative error is below the tolerance.
-- @column region                    TEXT     The indices along each axis that hold errors beyond rounding, or else any error, as in `[0, 2:4, :]`.
-- @column worst_index               BIGINT[] The index of the largest error.
-- @column differing                 BIGINT   How many elements differ at all.
-- @column elements                  BIGINT   How many elements each has; NULL if the shapes differ by more than axes of length 1.
-- @column distance                  DOUBLE   Euclidean distance, over the elements that are finite in both.
-- @column max_relative_error        DOUBLE   The largest error of an element over the baseline's element.
-- @column share_within_5x_tolerance DOUBLE   The share within five times the tolerance.
-- @column dtype                     TEXT     A tensor's element type, as the framework names it.
-- @column shape                     TEXT     A tensor's shape, such as `[4, 8]`.
-- @column baseline_node             TEXT     Its counterpart.
-- @column differs                   BOOLEAN  True where an element is outside the tolerance or the shapes differ, except in a buffer that is yet to be filled.
-- @finding differs
-- @notes _tensor_notes
WITH checked AS (
  SELECT pairs FROM (SELECT count(*) AS pairs, count(*) FILTER (WHERE was_read) AS read FROM _tensor_errors)
  CROSS JOIN (SELECT count(*) AS dumps FROM _dump_sides)
  -- An empty comparison would read as two equal runs.
  WHERE fail_with(CASE WHEN dumps > 0 AND read = 0 THEN say(CASE pairs WHEN 0 THEN 'drift.no_tensors' ELSE 'drift.no_tensor_files' END) END)
)
SELECT
  step, rank, node, concat(side, '.', CASE side WHEN 'gradient' THEN regexp_replace(slot, '\.0$', '') ELSE slot END) AS tensor,
  cosine, max_abs_error, share_within_tolerance, region, worst_index, differing, elements,
  distance, max_relative_error, share_within_5x_tolerance, dtype, shape, baseline_node,
  is_reliable AND (share_within_tolerance < 1 OR elements IS NULL) AS differs
FROM checked CROSS JOIN _tensor_errors
WHERE was_read
ORDER BY step, rank, position, side = 'output', side, ordinal
