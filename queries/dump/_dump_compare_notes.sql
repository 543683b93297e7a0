-- What a comparison left out or took for granted.
--
-- @columns note TEXT
WITH
one_sided AS (
  SELECT
    say(CASE WHEN rank IS NULL THEN 'compare.baseline' ELSE 'compare.this_run' END) AS side,
    coalesce(step, baseline_step) AS step, coalesce(rank, baseline_rank) AS rank
  FROM _dump_sides WHERE rank IS NULL OR baseline_rank IS NULL
),
baseline_only AS (
  SELECT n.node
  FROM baseline._dump_scopes n
  LEFT SEMI JOIN _dump_sides s ON s.baseline_step = n.step AND s.baseline_rank = n.rank AND s.rank IS NOT NULL
  LEFT ANTI JOIN _dump_counterparts c ON c.baseline_step = n.step AND c.baseline_rank = n.rank AND c.baseline_position = n.position
),
notes AS (
  SELECT 1 AS place,
    say('drift.one_sided', dumps => count(*), side, ranks => array_agg(DISTINCT rank), steps => array_agg(DISTINCT step)) AS note
  FROM one_sided GROUP BY side
  UNION ALL
  SELECT 2, say('drift.other_place', step, rank, baseline_step, baseline_rank)
  FROM (SELECT * FROM _dump_sides WHERE step <> baseline_step OR rank <> baseline_rank ORDER BY step, rank LIMIT 1)
  UNION ALL
  SELECT 3, say('drift.tensors_unread')
  FROM _dump_mode WHERE mode = 'statistics of a tensor dump'
  UNION ALL
  SELECT 4, say('drift.unpaired', nodes => count(*), example => min(node))
  FROM _dump_compared WHERE status = 'unpaired' HAVING count(*) > 0
  UNION ALL
  SELECT 5, say('drift.baseline_only', nodes => count(*), example => min(node)) FROM baseline_only HAVING count(*) > 0
  UNION ALL
  SELECT 6, say('drift.all_close', c.close, m.tolerance)
  FROM (SELECT count(*) FILTER (WHERE status = 'close') AS close, count(*) FILTER (WHERE status = 'differs') AS far FROM _dump_compared) c
  CROSS JOIN _dump_mode m WHERE c.close > 0 AND c.far = 0
)
SELECT note FROM notes ORDER BY place, note
