-- The nodes where a difference began. `lead` is the first of those that are the same op in the same step.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, turn BIGINT, cause TEXT, input_error DOUBLE, output_error DOUBLE,
--   score DOUBLE, is_unproven BOOLEAN, name TEXT, direction TEXT, source TEXT, baseline_node TEXT, module TEXT, lead BIGINT
WITH candidates AS (
  SELECT
    t.*,
    -- Without communication on record (level L0, or DDP's own), anything may have come from another rank.
    t.cause IN ('computed', 'random') AND t.is_plain AND (t.kind = 'api' OR talks.rank IS NOT NULL)
      AND (t.step > lost.step OR (t.step = lost.step AND t.position > lost.position)) IS NOT TRUE AS is_certain,
    -- Then a rank that was given the difference comes second, unless it seems to arise in that very module elsewhere.
    rank() OVER (
      ORDER BY t.step, talks.rank IS NULL AND (t.cause = 'input') <> (t.is_given_somewhere AND t.is_made_somewhere), t.clock
    ) = 1 AS is_first
  FROM (
    SELECT *, bool_or(cause = 'input') OVER same_module AS is_given_somewhere, bool_or(cause <> 'input') OVER same_module AS is_made_somewhere
    FROM _drift_trace WHERE turn = origin
    WINDOW same_module AS (PARTITION BY step, regexp_replace(node, '\.(forward|backward|parameters_grad)[.0-9]*$', ''))
  ) t
  LEFT JOIN _drift_undumped news ON news.first_entry = t.turn AND news.is_news
  LEFT JOIN (SELECT DISTINCT step, rank FROM _dump_calls) talks ON talks.step = t.step AND talks.rank = t.rank
  LEFT JOIN _dump_lost_calls lost ON lost.rank = t.rank
  WHERE t.cause <> 'peer not dumped' OR news.step IS NOT NULL
),
origins AS (
  SELECT
    min(c.step) OVER (PARTITION BY c.rank, n.name, n.direction, c.cause) AS first_step,
    c.step, c.rank, c.position, c.node, c.turn, c.cause, c.input_error, c.output_error, c.score, c.is_unproven, n.name, n.direction,
    n.source, n.baseline_node,
    CASE n.kind WHEN 'module' THEN n.node ELSE n.parent END AS module,
    min(c.turn) OVER (PARTITION BY c.step, c.rank, n.name, n.direction, n.parent_path, n.source, c.cause = 'peer not dumped') AS lead
  FROM candidates c
  LEFT JOIN _dump_counterparts n ON n.step = c.step AND n.rank = c.rank AND n.position = c.position
  -- An uncertain origin is taken for an effect of any earlier one.
  WHERE c.is_certain OR c.is_first OR c.cause = 'peer not dumped'
)
-- A kernel that is known to be faulty is news in a later step only if it was given the baseline's inputs again.
SELECT * EXCEPT (first_step) FROM origins WHERE step = first_step OR input_error = 0 OR cause = 'peer not dumped'
