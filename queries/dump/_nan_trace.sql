-- Every node that a non-finite value reached, with the origin that it came from.
--
-- `leaves` marks a call that sends it to a rank whose side is not on record. Data that such a rank sent, and that the receiver
-- did not record either, may be what a later call takes.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, severity BIGINT, link BIGINT, clock BIGINT, turn BIGINT,
--   origin BIGINT, source BIGINT, hop BIGINT, arrived BOOLEAN, leaves BOOLEAN, cause TEXT
WITH
-- A -inf is followed only in a step where one is a fault; elsewhere it is a mask.
steps AS (
  SELECT step, bool_or(effect = 'may make' AND gives = 1) AS has_bad_minus_inf FROM _nan_effects GROUP BY step
),
effects AS (
  SELECT e.* FROM steps s JOIN _nan_effects e ON e.step = s.step
  WHERE (e.effect IS NOT NULL OR e.communicates) AND (s.has_bad_minus_inf OR greatest(e.takes, e.gives) = 2 OR e.severity = 3)
),
calls AS (
  SELECT c.*, e.effect, e.takes, e.gives, e.severity
  FROM (SELECT * FROM effects WHERE communicates) e
  RIGHT JOIN (SELECT * FROM _dump_exchanges WHERE step IN (SELECT step FROM steps)) c
    ON e.step = c.step AND e.rank = c.rank AND e.position = c.position AND e.entry = c.entry
),
first_signs AS (
  SELECT step, rank, min(position) AS position FROM effects WHERE NOT communicates AND effect <> 'passes' GROUP BY step, rank
),
events AS (
  SELECT
    step, rank, position, node, kind, takes, severity, effect,
    -- msprobe 1.x files parameter gradients at their module's forward.
    2 * CASE kind WHEN 'parameters_grad' THEN position + 1000000000 ELSE position END AS place,
    CAST(NULL AS BIGINT) AS link, false AS sends, CAST(NULL AS TEXT) AS receives, false AS lacks_sender, false AS lacks_receiver
  FROM effects WHERE NOT communicates
  UNION ALL
  SELECT
    c.step, c.rank, c.position, c.node, 'api', c.takes, c.severity, c.effect,
    -- An early key cannot have sent a value before the rank had one.
    CASE WHEN c.not_before IS NULL THEN 2 * c.position ELSE 2 * greatest(c.not_before, CASE WHEN c.takes > 0 THEN f.position END) + 1 END,
    c.link, c.sends,
    CASE
      WHEN NOT c.receives THEN NULL
      WHEN c.gives = 2 AND NOT c.is_overwritten THEN 'faulty'
      WHEN c.gives = 1 OR NOT c.is_recorded THEN 'unknown'
      ELSE 'clean'
    END,
    c.lacks_sender, c.lacks_receiver
  FROM first_signs f RIGHT JOIN calls c ON f.step = c.step AND f.rank = c.rank
),
traced AS (
  SELECT *, trace_spread(rank, step, place, effect, link, sends, receives) OVER () AS trace FROM events
)
SELECT
  t.step, t.rank, t.position, node, kind, severity, link,
  trace['clock'] AS clock, trace['turn'] AS turn, trace['origin'] AS origin, trace['source'] AS source, trace['hop'] AS hop,
  trace['arrived'] AS arrived, lacks_receiver AND NOT trace['arrived'] AS leaves,
  CASE
    WHEN trace['arrived'] THEN CASE WHEN lacks_sender THEN 'peer not dumped' ELSE 'communication' END
    WHEN effect = 'carries' THEN CASE WHEN unseen.position < t.position THEN 'peer not dumped' ELSE 'input' END
    ELSE 'computed'
  END AS cause
FROM (SELECT step, rank, min(position) AS position FROM _dump_exchanges WHERE lacks_sender AND NOT is_recorded GROUP BY step, rank) unseen
RIGHT JOIN traced t ON t.step = unseen.step AND t.rank = unseen.rank
WHERE trace['origin'] IS NOT NULL
