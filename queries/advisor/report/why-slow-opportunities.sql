-- One row for each fix that saves enough, largest first.
--
-- @column kind     TEXT     Of the host: `launch_overhead`, `host_stall`, `compilation`, `data_loading`, `garbage_collection`, `allocator`, `sync`,
--                           `environment`, `host_bound`. Of communication: `exposed_communication`, `pipeline_bubble`, `small_packets`, `unaligned`.
--                           Of kernels: `slow_kernel`, `ai_cpu`, `unused_cores`, `casts`, `small_op_chains`, `unfused_optimizer`, `unfused_norm`,
--                           `unfused_loss`, `lowered_clock`. From `slow-card`: `slow_card`, `slow_link`, `stage_imbalance`, `uneven_work`.
-- @column culprit  TEXT     The op and its shapes, the call, the setting or the parallel role; or NULL.
-- @column ranks    BIGINT[] The ranks that it concerns.
-- @column saved_ms_per_step DOUBLE What it alone would take off a step.
-- @column is_upper_bound BOOLEAN It cannot save more, and may save less. Otherwise a replay gave the figure.
-- @column confidence TEXT   `high`, `medium` or `low`.
-- @column evidence TEXT     The figures, in a sentence or two.
-- @column advice   TEXT     The next thing to do.
-- @column source   TEXT     The line of your own code, where stacks were recorded.
-- @finding
-- @undecided _why_slow_undecided
SELECT kind, culprit, coalesce(ranks, CAST([] AS BIGINT[])) AS ranks, round(us / 1e3, 3) AS saved_ms_per_step, is_upper_bound,
  CASE WHEN doubts = 0 THEN 'high' WHEN doubts <= 2 THEN 'medium' ELSE 'low' END AS confidence, evidence, remedy AS advice, source
FROM _ranked_savings
ORDER BY place
