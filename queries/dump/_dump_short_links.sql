-- The calls that lack some or all of their partners.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, node TEXT, operation TEXT, role TEXT, channel TEXT, peer BIGINT,
--   members BIGINT, link BIGINT, present BIGINT, has_root BOOLEAN, is_alone BOOLEAN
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
