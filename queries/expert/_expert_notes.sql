-- What the figures of a dispatch assume, and whether the placement leaves anything to gain.
WITH experts AS (
  SELECT max(tokens) AS tokens, min(gpu) < max(gpu) AS spans_gpus, min(node) < max(node) AS spans_nodes
  FROM _expert_slots WHERE tokens > 0 GROUP BY layer, logical_expert
),
freedom AS (SELECT bool_or(spans_gpus) AS spans_gpus, bool_or(spans_nodes) AS spans_nodes FROM experts),
notes AS (
  SELECT unnest([
    CASE WHEN even_load THEN 'no load was given, so an even load on all experts is assumed; give --load FILE for real figures' END,
    'equal traffic from each source GPU is assumed: a load does not record which GPU sent a token',
    CASE
      WHEN NOT spans_gpus THEN 'this placement leaves nothing to gain: all replicas of each expert are on one node, '
        || 'and even on one GPU, so every policy gives the same traffic and load'
      WHEN NOT spans_nodes THEN 'this placement leaves nothing to gain across nodes: all replicas of each expert are on one node, '
        || 'so no policy can change cross-node traffic'
    END
  ]) AS note
  FROM _expert_cluster CROSS JOIN freedom
)
SELECT note FROM notes WHERE note IS NOT NULL ORDER BY note
