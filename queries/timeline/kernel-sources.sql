-- The framework op, module and line that launched each kernel. It needs a database or a timeline.
-- A backward kernel has the module and line of its forward op.
--
-- @column rank         BIGINT  Global rank.
-- @column step         BIGINT  Training step; NULL if the job marked none.
-- @column name         TEXT    The kernel's name.
-- @column start_ns     BIGINT  Start, on the rank's own clock.
-- @column duration_us  DOUBLE  Time on the card.
-- @column op           TEXT    The innermost framework op that launched it, such as `aten::addmm`.
-- @column module       TEXT    The innermost module, such as `Linear_0`. It needs `with_modules` or `with_stack`.
-- @column source       TEXT    The innermost frame of your own code. It needs `with_stack`.
-- @column is_backward  BOOLEAN Autograd launched it.
-- @column stack        TEXT    All frames, one on each line, innermost first.
-- @column python_calls TEXT    The Python calls and modules that were open, each named by where it begins.
-- @inline
-- @notes _source_notes
SELECT rank, step, name, start_ns, duration_us, op, module, own_frame(stack, $framework_frames, $installed_frames) AS source, is_backward,
  stack, python_calls
FROM launches
WHERE kind = 'kernel'
ORDER BY rank, start_ns, name
