-- Where each origin's value first showed on each rank in each step, and where it came from.
WITH firsts AS (
  SELECT o.lead, min(t.turn) AS turn
  FROM _nan_origins o RIGHT JOIN _nan_trace t ON o.turn = t.origin
  GROUP BY o.lead, t.step, t.rank
)
SELECT
  f.lead, t.turn, t.step, t.rank, t.node, s.step AS from_step, s.rank AS from_rank, s.node AS from_node,
  t.hop + CAST(f.lead IS NULL AS BIGINT) AS hop,
  CASE
    WHEN s.rank <> t.rank THEN 'communication'
    WHEN s.step < t.step THEN 'earlier step'
    WHEN f.lead IS NULL THEN 'unrecorded'
    ELSE 'origin'
  END AS via
FROM firsts f
JOIN _nan_trace t ON t.turn = f.turn
LEFT JOIN _nan_trace s ON s.turn = t.source
