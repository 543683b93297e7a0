-- What a policy is, and what each one does.
--
-- @columns text TEXT
SELECT say('policy.' || policy) AS text
FROM (SELECT 'meaning' AS policy, 101 AS place UNION ALL SELECT policy, cross_node_percent FROM _page_expert_policies)
ORDER BY place DESC, policy
