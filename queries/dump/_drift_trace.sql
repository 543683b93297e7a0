-- Every node that a difference from the baseline reached, with the origin that it came from. `leaves` is as in `_nan_trace`.
--
-- `is_unproven` marks a sum that differs although the statistics of its terms do not: their elements may.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, input_error DOUBLE, output_error DOUBLE, score DOUBLE,
--   is_plain BOOLEAN, link BIGINT, clock BIGINT, turn BIGINT, origin BIGINT, leaves BOOLEAN, is_unproven BOOLEAN, cause TEXT
WITH
effects AS (
  SELECT
    *,
    CASE
      WHEN meets THEN 'carries'
      WHEN communicates THEN CASE WHEN input_error > 0 THEN CASE WHEN is_far OR output_error IS NULL THEN 'inherits' ELSE 'passes' END END
      WHEN adds THEN CASE WHEN inputs_are_known AND is_plain THEN 'makes' ELSE 'may make' END
      WHEN is_far AND NOT hands_on THEN 'inherits'
      WHEN output_error > 0 THEN 'passes'
    END AS effect
  FROM _drift_scores
),
events AS (
  SELECT
    step, rank, position, node, kind, input_error, output_error, score, meets, is_plain, is_random, effect, 2 * place AS place,
    CAST(NULL AS BIGINT) AS link, false AS sends, CAST(NULL AS TEXT) AS receives, false AS lacks_sender, false AS lacks_receiver,
    false AS is_unseen, false AS is_unproven
  FROM effects WHERE NOT communicates AND effect IS NOT NULL
  UNION ALL
  SELECT
    c.step, c.rank, c.position, c.node, 'api', e.input_error, coalesce(e.output_error, 0), e.score, e.meets, e.is_plain, false,
    -- An early key ran at an unknown time, so it cannot show that a difference began here.
    CASE WHEN c.not_before IS NOT NULL AND e.effect IS NOT NULL THEN 'passes' ELSE e.effect END,
    coalesce(2 * c.not_before + 1, 2 * c.position), c.link, c.sends,
    CASE WHEN NOT c.receives THEN NULL WHEN e.adds THEN 'faulty' WHEN e.output_error = 0 THEN 'clean' ELSE 'unknown' END,
    -- A call that the baseline lacks is as good as not dumped.
    c.receives AND (c.lacks_sender OR bool_or(c.sends AND e.input_error IS NULL) OVER (PARTITION BY c.link)),
    c.sends AND (c.lacks_receiver OR bool_or(c.receives AND e.input_error IS NULL) OVER (PARTITION BY c.link)),
    e.output_error IS NULL,
    CASE
      WHEN c.operation LIKE 'reduce_scatter%' THEN NOT bool_and(e.is_exact) OVER (PARTITION BY c.link)
      WHEN c.operation LIKE '%reduce' THEN
        NOT e.is_not_of_its_terms AND min(e.output_error) OVER (PARTITION BY c.link) = max(e.output_error) OVER (PARTITION BY c.link)
    END IS TRUE
  FROM _dump_exchanges c
  LEFT JOIN effects e ON e.step = c.step AND e.rank = c.rank AND e.position = c.position AND e.entry = c.entry
),
traced AS (
  SELECT
    *, trace_spread(rank, step, place, effect, link, sends, receives) OVER () AS trace,
    min(CASE WHEN lacks_sender AND is_unseen THEN position END) OVER (PARTITION BY step, rank) < position AS follows_unseen_data
  FROM events
)
SELECT
  step, rank, position, node, kind, input_error, output_error, score, is_plain, link,
  trace['clock'] AS clock, trace['turn'] AS turn, trace['origin'] AS origin,
  lacks_receiver AND NOT trace['arrived'] AS leaves, is_unproven AND trace['arrived'] AS is_unproven,
  CASE
    WHEN trace['arrived'] THEN CASE WHEN lacks_sender THEN 'peer not dumped' WHEN is_unproven THEN 'input' ELSE 'communication' END
    WHEN meets THEN CASE WHEN follows_unseen_data THEN 'peer not dumped' ELSE 'input' END
    WHEN is_random THEN 'random'
    ELSE 'computed'
  END AS cause
FROM traced WHERE trace['origin'] IS NOT NULL
