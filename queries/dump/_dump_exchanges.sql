-- Every communication call, as the tracing of a fault needs it.
SELECT
  c.step, c.rank, c.position, c.entry, c.node, c.not_before, c.link,
  c.sent IS NOT NULL AS sends,
  c.communications_type <> 'send' AS receives,
  c.received IS NOT NULL AS is_recorded,
  l.present >= CASE c.role WHEN 'collective' THEN coalesce(c.members, 2) ELSE 2 END AS is_complete
FROM (SELECT link, count(*) AS present FROM _dump_linked GROUP BY link) l
JOIN _dump_linked c ON c.link = l.link
