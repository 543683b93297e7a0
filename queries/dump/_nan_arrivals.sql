-- Where each origin's value first showed on each rank in each step, and where it came from.
--
-- `is_indirect` marks what went through a rank that was not dumped, and `is_from_undumped` what came straight from one.
--
-- @columns lead BIGINT, turn BIGINT, origin BIGINT, step BIGINT, rank BIGINT, node TEXT, from_node TEXT, is_indirect BOOLEAN,
--   is_from_undumped BOOLEAN, hop BIGINT, from_rank BIGINT, via TEXT
WITH
-- What came from ranks that were not dumped counts for the origin that best explains it.
heirs AS (
  SELECT s.step, first_value(o.lead ORDER BY o.step DESC, o.cause = 'peer not dumped' DESC, o.turn) AS lead
  FROM _nan_undumped s JOIN _nan_origins o ON o.step <= s.step GROUP BY s.step
),
leads AS (
  SELECT
    a.turn, coalesce(own.lead, sent.lead, h.lead) AS lead, s.step IS NOT NULL AS is_indirect,
    coalesce(s.sent_hop + 2, CAST(s.step IS NOT NULL OR own.lead IS NULL AS BIGINT)) AS hop
  FROM (SELECT * FROM _nan_trace WHERE turn = origin) a
  LEFT JOIN _nan_origins own ON own.turn = a.turn
  LEFT JOIN _nan_undumped s ON s.step = a.step AND a.cause = 'peer not dumped'
  LEFT JOIN _nan_origins sent ON sent.turn = s.sent_origin
  LEFT JOIN heirs h ON h.step = s.step
),
reached AS (
  SELECT
    t.turn, t.origin, t.source, t.link, t.step, t.rank, t.node, t.hop + l.hop AS hop, l.lead, l.is_indirect,
    row_number() OVER (PARTITION BY l.lead, t.step, t.rank ORDER BY t.turn) AS nth
  FROM leads l JOIN _nan_trace t ON t.origin = l.turn
),
-- In the trace, one member of a collective stands for all who got the value from outside.
firsts AS (
  SELECT t.*, t.is_indirect AND (t.turn = t.origin OR (o.arrived AND t.link = o.link AND t.rank <> o.rank)) IS TRUE AS is_from_undumped
  FROM (SELECT * FROM reached WHERE nth = 1) t JOIN _nan_trace o ON o.turn = t.origin
)
SELECT
  t.lead, t.turn, t.origin, t.step, t.rank, t.node, s.node AS from_node, t.is_indirect, t.is_from_undumped,
  t.hop - CAST(t.is_from_undumped AND t.turn <> t.origin AS BIGINT) AS hop,
  coalesce(s.rank, CASE WHEN cardinality(u.senders) = 1 AND NOT u.may_be_others THEN u.senders[1] END) AS from_rank,
  CASE
    WHEN s.rank <> t.rank THEN 'communication'
    WHEN s.step < t.step THEN 'earlier step'
    WHEN t.lead IS NULL OR t.is_indirect THEN 'unrecorded'
    ELSE 'origin'
  END AS via
FROM firsts t
LEFT JOIN _nan_trace s ON s.turn = t.source AND NOT t.is_from_undumped
LEFT JOIN _nan_senders u ON u.turn = t.origin AND t.is_from_undumped
