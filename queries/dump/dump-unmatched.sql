-- Communication calls that a partner never answered, and why. This is how to find a hang: look at the first row of the last step.
-- A collective is listed when a member that was dumped did not make it, or when none of its partners was dumped.
--
-- @column step          BIGINT    Training step.
-- @column rank          BIGINT    Global rank.
-- @column node          TEXT      The call.
-- @column reason        TEXT      `no partner` (the peer made no such call), `different count` (it made fewer) or `peer not dumped`.
-- @column missing_ranks BIGINT[]  The ranks that the reason speaks of; NULL if the call names none.
-- @column calls         BIGINT    How many such calls this rank made in the step: same peer and tag, or same group and API.
-- @column peer_calls    BIGINT    How many answering calls the missing ranks made, at the least; NULL if they were not dumped.
-- @column module        TEXT      The module call that it ran in.
-- @column source        TEXT      The line that made the call.
-- @column position      BIGINT    Its place in the rank's step.
-- @finding
-- @notes _dump_lost_notes
WITH
one_of_each AS (SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY link ORDER BY rank) AS nth FROM _dump_short_links) WHERE nth = 1),
groups AS (
  SELECT s.link, s.step, s.channel, coalesce(c.group_ranks, range(0, s.members)) AS ranks
  FROM one_of_each s
  JOIN dump_calls c ON c.step = s.step AND c.rank = s.rank AND c.position = s.position
  WHERE s.role = 'collective' AND c.rank IN (SELECT rank FROM _dump_short_links)
),
-- Who should have taken part, and as what.
expected AS (
  SELECT link, step, channel, unnest(ranks) AS rank, 'collective' AS role, CAST(-1 AS BIGINT) AS peer FROM groups
  UNION ALL
  SELECT link, step, channel, peer, CASE role WHEN 'send' THEN 'receive' ELSE 'send' END, rank FROM one_of_each WHERE role <> 'collective'
),
counts AS (
  SELECT step, channel, rank, role, CASE role WHEN 'collective' THEN -1 ELSE coalesce(peer, -1) END AS peer, count(*) AS calls
  FROM _dump_linked GROUP BY 1, 2, 3, 4, 5
),
missing AS (
  SELECT
    e.link,
    array_sort(array_agg(e.rank) FILTER (WHERE f.rank IS NOT NULL)) AS dumped,
    array_sort(array_agg(e.rank) FILTER (WHERE f.rank IS NULL AND e.rank IS NOT NULL)) AS not_dumped,
    min(coalesce(n.calls, 0)) FILTER (WHERE f.rank IS NOT NULL) AS peer_calls
  FROM expected e
  LEFT ANTI JOIN _dump_short_links came ON came.link = e.link AND came.rank = e.rank AND came.role = e.role
  LEFT JOIN _dump_files f ON f.step = e.step AND f.rank = e.rank
  LEFT JOIN counts n ON n.step = e.step AND n.channel = e.channel AND n.rank = e.rank AND n.role = e.role AND n.peer = e.peer
  GROUP BY e.link
)
SELECT
  s.step, s.rank, s.node,
  CASE
    WHEN m.peer_calls > 0 THEN 'different count'
    WHEN m.peer_calls IS NULL AND m.not_dumped IS NOT NULL THEN 'peer not dumped'
    ELSE 'no partner'
  END AS reason,
  coalesce(m.dumped, m.not_dumped) AS missing_ranks, own.calls, m.peer_calls, n.parent AS module, n.source, s.position
FROM _dump_short_links s
LEFT JOIN missing m ON m.link = s.link
JOIN counts own ON own.step = s.step AND own.channel = s.channel AND own.rank = s.rank AND own.role = s.role
  AND own.peer = CASE s.role WHEN 'collective' THEN -1 ELSE coalesce(s.peer, -1) END
LEFT JOIN (SELECT step, rank, position, parent, source FROM dump_nodes WHERE rank IN (SELECT rank FROM _dump_short_links)) n
  ON n.step = s.step AND n.rank = s.rank AND n.position = s.position
WHERE s.is_alone OR m.dumped IS NOT NULL
ORDER BY s.step, s.rank, s.position, s.entry
