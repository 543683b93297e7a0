-- One row for each problem, costliest first; none on a healthy run.
--
-- @column scope      TEXT     `rank` (cards slower than their peers), `link`, `stage` or `cluster`.
-- @column ranks      BIGINT[] Global ranks. A link gives both ends, or the one card that its slow links share.
--                             Empty for `cluster`, and for a culprit that cannot be named.
-- @column cause      TEXT     `host_dispatch`, `compute`, `slow_link` or `unknown`.
-- @column reason     TEXT     `slow_launch`, `extra_sync`, `host_gaps`; `uneven_load`, `dynamic_shape`, `degraded_hardware`,
--                             `stage_imbalance`; `small_packets`, `unaligned`, `degraded_link`; `not_captured`; `undetermined`.
-- @column culprit    TEXT     The op type, API, link or host that explains most of it, or NULL.
-- @column steps      BIGINT[] The steps in which it shows; empty if the job marked none.
-- @column lost_ms_per_step DOUBLE What a fix would save, averaged over the captured steps, with the other card and link
--                             findings already fixed. Costs need not add up.
-- @column confidence TEXT     `high`, `medium` or `low`.
-- @column evidence   TEXT     The figures, in a sentence or two.
-- @column advice     TEXT     The next thing to do.
-- @column is_upper_bound BOOLEAN The cost is the plain excess, not a replay.
-- @finding
-- @undecided _slow_card_undecided
SELECT scope, ranks, cause, reason, culprit, steps, round(lost_us / 1e3, 3) AS lost_ms_per_step, confidence, evidence, advice, is_upper_bound
FROM _findings
WHERE is_finding
ORDER BY place
