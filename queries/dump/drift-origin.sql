-- The ops that add more to the difference from `--baseline` than their inputs and rounding explain.
-- One row for each independent origin, earliest first; none if the runs differ only by rounding. Receivers, enclosing modules and
-- uninitialised memory are not origins. Next: `drift-suspects` ranks all ops, also those that stay below the bar.
--
-- @param  complete_stack BOOLEAN = false  Give the whole Python stack in `stack`.
-- @column step          BIGINT    Training step.
-- @column rank          BIGINT    Global rank.
-- @column node          TEXT      The call where the difference began.
-- @column module        TEXT      The module call that it ran in, or that it is.
-- @column cause         TEXT      `computed` by this op; `random`: the op draws random numbers;
--   `communication`: equal data was sent, and other data arrived; `input`: data, a parameter or an argument differs;
--   `peer not dumped`: it came, or may have come, from a rank that one of the runs lacks. This is no origin, and comes last in its step.
-- @column input_error   DOUBLE    As in `dump-compare`; for a backward node it includes the values of its forward.
-- @column output_error  DOUBLE    As in `dump-compare`.
-- @column source        TEXT      The line of the program.
-- @column occurrences   BIGINT    How often this op did so in this step, as in several micro-batches.
-- @column ranks_reached BIGINT[]  The ranks that the difference reached, with its own.
-- @column baseline_node TEXT      Its counterpart.
-- @column stack         TEXT[]    The Python stack, innermost frame first; NULL without `--complete-stack`.
-- @column score         DOUBLE    As in `drift-suspects`.
-- @finding
-- @notes _drift_notes
WITH
origins AS (SELECT *, count(*) OVER (PARTITION BY lead) AS occurrences FROM _drift_origins),
-- What came from ranks that were not dumped counts for the origin that best explains it.
heirs AS (
  SELECT s.step, first_value(o.lead ORDER BY o.step DESC, o.cause = 'peer not dumped' DESC, o.turn) AS lead
  FROM _drift_undumped s JOIN _drift_origins o ON o.step <= s.step GROUP BY s.step
),
leads AS (
  SELECT a.turn, coalesce(own.lead, sent.lead, h.lead) AS lead
  FROM (SELECT * FROM _drift_trace WHERE turn = origin) a
  LEFT JOIN _drift_origins own ON own.turn = a.turn
  LEFT JOIN _drift_undumped s ON s.step = a.step AND a.cause = 'peer not dumped'
  LEFT JOIN _drift_origins sent ON sent.turn = s.sent_origin
  LEFT JOIN heirs h ON h.step = s.step
),
reach AS (
  SELECT l.lead, array_sort(array_agg(DISTINCT t.rank)) AS ranks_reached FROM leads l JOIN _drift_trace t ON t.origin = l.turn GROUP BY l.lead
)
SELECT
  o.step, o.rank, o.node, o.module, o.cause, o.input_error, o.output_error, o.source, o.occurrences, r.ranks_reached, o.baseline_node,
  s.stack, o.score
FROM _drift_answerable CROSS JOIN origins o JOIN reach r ON r.lead = o.turn
LEFT JOIN _dump_stacks s ON s.step = o.step AND s.rank = o.rank AND s.position = o.position
ORDER BY o.step, o.cause = 'peer not dumped', o.turn
