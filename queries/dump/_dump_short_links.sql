-- The calls that lack some or all of their partners.
WITH counted AS (
  SELECT
    step, rank, position, entry, node, operation, role, channel, peer, members, link,
    count(*) OVER (PARTITION BY link) AS present,
    bool_or(rank = peer) OVER (PARTITION BY link) AS has_root
  FROM _dump_linked
)
SELECT
  *,
  present = 1 OR (role = 'collective' AND has_root IS FALSE) AS is_alone
FROM counted
WHERE present < CASE role WHEN 'collective' THEN coalesce(members, 2) ELSE 2 END
