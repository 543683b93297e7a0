-- What the ranks that were not dumped leave open about a non-finite value.
WITH
entries AS (
  SELECT a.step, a.rank, u.senders, u.may_be_others, s.is_news
  FROM _nan_senders u
  JOIN _nan_arrivals a ON a.origin = u.turn AND a.is_from_undumped
  JOIN _nan_undumped s ON s.step = u.step
  WHERE s.is_news OR s.sent_origin IS NOT NULL
),
named AS (
  SELECT step, is_news, rank_list(array_agg(rank)) AS ranks, rank_list(array_agg(sender)) AS senders
  FROM (SELECT step, is_news, rank, unnest(senders) AS sender FROM entries) GROUP BY step, is_news
),
notes AS (
  SELECT step, 1 AS place, fill(CASE
    WHEN is_news THEN 'step {1}: the value may have come to rank{2s} {2} from rank{3s} {3}, whose calls were not dumped; dump there to find the origin'
    ELSE 'step {1}: what came to rank{2s} {2} from rank{3s} {3}, whose calls were not dumped, is taken for the value that dumped ranks had sent on; '
      || 'a further origin there would look the same'
  END, step, ranks, senders) AS note
  FROM named
  UNION ALL
  SELECT step, 2, fill(
    'step {1}: the value came to rank{2s} {2} by a group whose size is not recorded, so a rank that was not dumped may have sent it; '
      || 'if every rank was dumped, the call itself made it', step, rank_list(array_agg(rank)))
  FROM entries WHERE is_news AND may_be_others AND cardinality(senders) = 0 GROUP BY step
  UNION ALL
  SELECT min(o.step), 3, 'no communication is on record, so a module that exchanges data may have had the value from a rank that was not dumped'
  FROM _nan_origins o LEFT ANTI JOIN _dump_calls c ON c.step = o.step AND c.rank = o.rank
  WHERE o.kind = 'module'
  HAVING count(*) > 0
)
SELECT note FROM notes ORDER BY step, place
