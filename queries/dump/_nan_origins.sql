-- The nodes where a non-finite value began. `lead` is the first of those that are the same op in the same step.
--
-- @param complete_stack BOOLEAN = false  Give the whole Python stack in `stack`.
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, turn BIGINT, cause TEXT, severity BIGINT, source TEXT,
--   stack TEXT[], module TEXT, lead BIGINT
WITH candidates AS (
  SELECT
    t.*,
    -- Without communication on record (level L0, or DDP's own), anything may have come from another rank.
    ((t.cause = 'computed' AND (t.kind = 'api' OR talks.rank IS NOT NULL)) OR (t.cause = 'communication' AND t.node LIKE '%reduce%'))
      AND (t.step > lost.step OR (t.step = lost.step AND t.position > lost.position)) IS NOT TRUE AND flags.rank IS NULL AS is_certain,
    rank() OVER (ORDER BY t.step, t.cause = 'input' AND talks.rank IS NULL, t.clock) = 1 AS is_first
  FROM (SELECT * FROM _nan_trace WHERE turn = origin) t
  LEFT JOIN _nan_undumped news ON news.first_entry = t.turn AND news.is_news
  LEFT JOIN (SELECT DISTINCT step, rank FROM _dump_calls) talks ON talks.step = t.step AND talks.rank = t.rank
  LEFT JOIN _dump_lost_calls lost ON lost.rank = t.rank
  LEFT JOIN _dump_gaps flags ON flags.step = t.step AND flags.rank = t.rank AND flags.gap = 'flags only'
  WHERE t.cause <> 'peer not dumped' OR news.step IS NOT NULL
)
SELECT
  c.step, c.rank, c.position, c.node, c.kind, c.turn, c.cause, c.severity, n.source, CASE WHEN $complete_stack THEN n.stack END AS stack,
  CASE n.kind WHEN 'module' THEN n.node ELSE n.parent END AS module,
  min(c.turn) OVER (PARTITION BY c.step, c.rank, n.name, n.direction, n.parent_path, n.source, c.cause = 'peer not dumped') AS lead
FROM candidates c
LEFT JOIN (SELECT * FROM dump_nodes WHERE rank IN (SELECT rank FROM _nan_starts) AND step IN (SELECT step FROM _nan_starts)) n
  ON n.step = c.step AND n.rank = c.rank AND n.position = c.position
-- An uncertain origin is taken for an effect of any earlier one.
WHERE c.is_certain OR c.is_first OR c.cause = 'peer not dumped'
