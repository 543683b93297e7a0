-- What the dumps leave open about a non-finite value, and where to look next.
--
-- @columns note TEXT
WITH
entries AS (
  SELECT a.step, a.rank, u.senders, u.may_be_others, s.is_news
  FROM _nan_senders u
  JOIN _nan_arrivals a ON a.origin = u.turn AND a.is_from_undumped
  JOIN _nan_undumped s ON s.step = u.step
  WHERE s.is_news OR s.sent_origin IS NOT NULL
),
named AS (
  SELECT step, is_news, array_agg(DISTINCT rank) AS ranks, array_agg(DISTINCT sender) AS senders
  FROM (SELECT step, is_news, rank, unnest(senders) AS sender FROM entries) GROUP BY step, is_news
),
notes AS (
  SELECT step, 1 AS place, say(CASE WHEN is_news THEN 'nan.from_undumped' ELSE 'nan.passed_on' END, step, ranks, senders) AS note
  FROM named
  UNION ALL
  SELECT step, 2, say('nan.group_unknown', step, ranks => array_agg(DISTINCT rank))
  FROM entries WHERE is_news AND may_be_others AND cardinality(senders) = 0 GROUP BY step
  UNION ALL
  SELECT min(o.step), 3, say('nan.no_communication')
  FROM _nan_origins o LEFT ANTI JOIN _dump_calls c ON c.step = o.step AND c.rank = o.rank
  WHERE o.kind = 'module'
  HAVING count(*) > 0
  UNION ALL
  SELECT o.step, 4, say(CASE WHEN m.has_bad_parameter THEN 'next.parameter' ELSE 'next.input' END, o.step, o.rank, o.node)
  FROM _nan_origins o LEFT JOIN _nan_nodes m ON m.step = o.step AND m.rank = o.rank AND m.node = o.module
  WHERE o.cause = 'input' AND o.turn = o.lead
  UNION ALL
  SELECT min(step), 5, say('nan.flags_only') FROM _dump_gaps WHERE gap = 'flags only' HAVING count(*) > 0
  UNION ALL
  SELECT NULL, 6, note FROM _dump_lost_notes
  UNION ALL
  SELECT NULL, 7, say('nan.partly_blind', why) FROM _nan_blind CROSS JOIN (SELECT count(*) AS found FROM _nan_origins)
  WHERE why IS NOT NULL AND found > 0
)
SELECT note FROM notes ORDER BY step, place
