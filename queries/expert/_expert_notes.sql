-- What the figures of a dispatch assume, and whether the placement leaves anything to gain.
--
-- @columns note TEXT
WITH experts AS (
  SELECT max(tokens) AS tokens, min(gpu) < max(gpu) AS spans_gpus, min(node) < max(node) AS spans_nodes
  FROM _expert_slots WHERE tokens > 0 GROUP BY layer, logical_expert
),
freedom AS (SELECT bool_or(spans_gpus) AS spans_gpus, bool_or(spans_nodes) AS spans_nodes FROM experts),
-- A dense layer routes nothing.
misrouted AS (SELECT count(*) AS layers FROM _expert_misrouted WHERE layer IN (SELECT layer FROM _expert_slots WHERE tokens > 0)),
notes AS (
  SELECT unnest([
    CASE WHEN even_load THEN say('dispatch.even_load') END,
    say('dispatch.equal_sources'),
    CASE WHEN layers > 0 THEN say('dispatch.misrouted', layers) END,
    CASE
      WHEN NOT spans_gpus THEN say('dispatch.no_freedom')
      WHEN NOT spans_nodes THEN say('dispatch.no_node_freedom')
    END
  ]) AS note
  FROM _expert_cluster CROSS JOIN freedom CROSS JOIN misrouted
)
SELECT note FROM notes WHERE note IS NOT NULL ORDER BY note
