-- What each node that touched a non-finite value did with it, in the words of `trace_spread`.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, node TEXT, kind TEXT, communicates BOOLEAN, takes BIGINT, gives BIGINT,
--   severity BIGINT, effect TEXT
WITH
-- A backward node also uses the values that its forward saved, and these are not among its inputs.
graded AS (
  SELECT
    n.step, n.rank, n.position, n.entry, n.node, n.kind, n.direction, n.habit, n.gives, n.given, n.constant, n.recorded_inputs,
    greatest(n.takes, twin.takes, twin.gives) AS takes,
    n.node LIKE 'Distributed.%.forward' OR n.node LIKE 'MintDistributed.%.forward' AS communicates,
    -- A computed -inf, or an inserted +inf, may be a fault or a mask.
    n.kind = 'api' AND n.recorded_inputs <> 'none' AND (
      (greatest(n.takes, twin.takes, twin.gives) = 0 AND n.gives = 1 AND (n.habit IS DISTINCT FROM 'unmasks'))
      OR (n.habit = 'inserts' AND n.takes = 1 AND n.constant = 2)
    ) AS is_doubtful
  FROM _nan_nodes n
  LEFT JOIN _nan_nodes twin
    ON twin.step = n.step AND twin.rank = n.rank AND twin.entry = 0
    AND twin.node = CASE WHEN n.kind = 'api' AND n.direction = 'backward' AND n.takes = 0 THEN concat(left(n.node, -8), 'forward') END
),
-- The next API that does more than hand the value on settles it: after a softmax or a finite result, it was a mask.
settled AS (
  SELECT
    *,
    min(CASE
      WHEN kind <> 'api' OR direction <> 'forward' OR communicates OR takes = 0 OR is_doubtful THEN NULL
      WHEN habit = 'unmasks' OR gives = 0 THEN 2 * position
      WHEN takes = 1 AND gives = 2 THEN 2 * position + 1
    END) OVER (PARTITION BY step, rank ORDER BY position DESC, entry DESC) % 2 = 0 AS ends_well
  FROM graded
)
SELECT
  step, rank, position, entry, node, kind, communicates, takes, gives, coalesce(given, constant) AS severity,
  CASE
    WHEN communicates THEN CASE WHEN takes = 2 THEN 'carries' WHEN takes = 1 OR (gives = 2 AND recorded_inputs = 'some') THEN 'passes' END
    WHEN is_doubtful THEN CASE WHEN ends_well THEN NULL ELSE 'may make' END
    -- `x[i] = nan` has no output on record.
    WHEN habit = 'inserts' AND takes = 1 AND constant = 3 THEN 'may make'
    WHEN gives = 0 THEN NULL
    WHEN gives = 1 THEN 'passes'
    WHEN takes = 2 OR recorded_inputs = 'none' THEN CASE WHEN habit IN ('views', 'moves', 'inserts', 'overwrites') THEN 'passes' ELSE 'carries' END
    WHEN habit = 'views' OR habit = 'moves' AND takes = 1 THEN 'passes'
    -- A module's insides and buffers are not among its inputs.
    WHEN takes = 1 OR kind = 'module' OR recorded_inputs = 'some' THEN 'may make'
    ELSE 'makes'
  END AS effect
FROM settled
