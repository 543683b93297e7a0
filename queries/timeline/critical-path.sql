-- The chain of kernels, transfers and waits for the host that sets each step's length, across ranks.
-- At each collective it goes on with the rank that came last. Its parts add up to the step, on the rank where that is longest.
--
-- @column step        BIGINT Training step; NULL if the job marked none.
-- @column position    BIGINT Its place in the chain, from 1.
-- @column rank        BIGINT Global rank.
-- @column kind        TEXT   `kernel`; `transfer`; `host`, while the card waits for a launch; `queue`, between two tasks that were
--                            launched in time; or `wait`, for a rank that was not captured.
-- @column name        TEXT   The op type or the kind of call. For `host` and `queue`, that of the task which follows.
-- @column start_ns    BIGINT Start, on the rank's own clock.
-- @column duration_us DOUBLE Its time.
-- @column source      TEXT   The line that launched that task, where stacks were recorded.
-- @column iteration   BIGINT As in `iterations`.
-- @notes _critical_path_notes
WITH sources AS (
  SELECT rank, start_ns, min(own_frame(stack, $framework_frames, $installed_frames)) AS source
  FROM launches
  WHERE rank IN (SELECT DISTINCT rank FROM _critical_chain) AND stack IS NOT NULL
  GROUP BY rank, start_ns
)
SELECT step, position, c.rank, kind, name, c.start_ns, duration_us, source, iteration
FROM _critical_chain c LEFT JOIN sources s ON s.rank = c.rank AND s.start_ns = c.task_start_ns
ORDER BY step, iteration, position
