-- A column for each policy.
SELECT CAST(row_number() OVER (ORDER BY cross_node_percent DESC, policy) AS BIGINT) AS x, policy AS x_label, *
FROM _page_expert_policies
ORDER BY x
