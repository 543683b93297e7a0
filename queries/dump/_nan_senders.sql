-- The ranks that may have sent each of `_nan_entries`; none if only the default group's unknown size leaves room for one.
--
-- @columns turn BIGINT, step BIGINT, rank BIGINT, senders BIGINT[], may_be_others BOOLEAN
WITH present AS (
  SELECT link, array_agg(rank) AS ranks, max(members) AS members FROM _dump_linked WHERE link IN (SELECT link FROM _nan_entries) GROUP BY link
)
SELECT
  e.turn, e.step, e.rank,
  CASE
    WHEN e.sender IS NOT NULL THEN [e.sender]
    ELSE array_except(coalesce(c.group_ranks, range(0, coalesce(p.members, 0))), p.ranks)
  END AS senders,
  c.tag IS NULL AND e.sender IS NULL AND c.group_ranks IS NULL AS may_be_others
FROM _nan_entries e
JOIN present p ON p.link = e.link
JOIN (SELECT * FROM dump_calls WHERE rank IN (SELECT rank FROM _nan_entries) AND step IN (SELECT step FROM _nan_entries) AND entry = 0) c
  ON c.step = e.step AND c.rank = e.rank AND c.position = e.position
