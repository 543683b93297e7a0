-- The earliest op that has the inputs of `--baseline` and gives other outputs.
-- One row for each independent origin, earliest first; none if the runs agree within the tolerance. Receivers, enclosing modules and
-- backward nodes whose forward differed are not origins.
--
-- @param  complete_stack BOOLEAN = false  Give the whole Python stack in `stack`.
-- @column step          BIGINT    Training step.
-- @column rank          BIGINT    Global rank.
-- @column node          TEXT      The call where the difference began.
-- @column module        TEXT      The module call that it ran in, or that it is.
-- @column cause         TEXT      `computed` from equal inputs; `random`: the op draws random numbers; `rounding`: small errors added up;
--   `communication`: equal data was sent, and other data arrived; `input`: data, a parameter or an argument differs;
--   `peer not dumped`: it came from a rank that one of the runs lacks.
-- @column input_error   DOUBLE    As in `dump-compare`; for a backward node it includes the values of its forward.
-- @column output_error  DOUBLE    As in `dump-compare`.
-- @column source        TEXT      The line of the program.
-- @column occurrences   BIGINT    How often this op did so in this step, as in several micro-batches.
-- @column ranks_reached BIGINT[]  The ranks that the difference reached, with its own.
-- @column baseline_node TEXT      Its counterpart.
-- @column stack         TEXT[]    The Python stack, innermost frame first; NULL without `--complete-stack`.
-- @finding
-- @notes _dump_compare_notes
WITH
candidates AS (
  SELECT
    t.*,
    -- Without communication on record (level L0, or DDP's own), anything may have come from another rank.
    t.cause IN ('computed', 'random') AND (t.kind = 'api' OR talks.rank IS NOT NULL)
      AND (t.input_error = 0 OR (t.output_error > 100 * t.input_error AND t.step = min(t.step) OVER ())) AS is_certain,
    rank() OVER (ORDER BY t.step, t.cause = 'input' AND talks.rank IS NULL, t.clock) = 1 AS is_first
  FROM (SELECT * FROM _drift_trace WHERE turn = origin) t
  LEFT JOIN (SELECT DISTINCT step, rank FROM _dump_calls) talks ON talks.step = t.step AND talks.rank = t.rank
),
origins AS (
  SELECT
    c.step, c.rank, c.node, c.turn, c.cause, c.input_error, c.output_error, n.source, n.stack, n.baseline_node,
    CASE n.kind WHEN 'module' THEN n.node ELSE n.parent END AS module,
    min(c.turn) OVER same_op AS lead, count(*) OVER same_op AS occurrences
  FROM candidates c
  LEFT JOIN _dump_counterparts n ON n.step = c.step AND n.rank = c.rank AND n.position = c.position
  -- An uncertain origin is taken for an effect of any earlier one.
  WHERE c.is_certain OR c.is_first
  WINDOW same_op AS (PARTITION BY c.step, c.rank, n.name, n.direction, n.parent_path, n.source)
),
reach AS (
  SELECT o.lead, array_sort(array_agg(DISTINCT t.rank)) AS ranks_reached FROM origins o JOIN _drift_trace t ON t.origin = o.turn GROUP BY o.lead
)
SELECT
  o.step, o.rank, o.node, o.module, o.cause, o.input_error, o.output_error, o.source, o.occurrences, r.ranks_reached, o.baseline_node,
  CASE WHEN $complete_stack THEN o.stack END AS stack
FROM origins o JOIN reach r ON r.lead = o.turn
ORDER BY o.turn
