-- What a comparison left out or took for granted.
WITH
one_sided AS (
  SELECT
    CASE WHEN rank IS NULL THEN 'the baseline' ELSE 'this run' END AS side,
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
  SELECT 1 AS place, concat(
    count(*), ' dumps are only in ', side, ' and were not compared: ranks ', rank_list(array_agg(rank)),
    ' in steps ', rank_list(array_agg(step))
  ) AS note
  FROM one_sided GROUP BY side
  UNION ALL
  SELECT 2, concat('step ', step, ', rank ', rank, ' is compared with the baseline''s step ', baseline_step, ', rank ', baseline_rank)
  FROM (SELECT * FROM _dump_sides WHERE step <> baseline_step OR rank <> baseline_rank ORDER BY step, rank LIMIT 1)
  UNION ALL
  SELECT 3, 'a tensor dump is compared by its recorded statistics; the saved tensors are not read'
  FROM _dump_mode WHERE mode = 'statistics of a tensor dump'
  UNION ALL
  SELECT 4, concat(count(*), ' nodes could not be paired, such as ', min(node), '; --fuzzy-match or --layer-mapping may pair them')
  FROM _dump_compared WHERE status = 'unpaired' HAVING count(*) > 0
  UNION ALL
  SELECT 5, concat(count(*), ' nodes are only in the baseline, such as ', min(node)) FROM baseline_only HAVING count(*) > 0
  UNION ALL
  SELECT 6, concat(c.close, ' nodes differ, all by no more than the tolerance of ', m.tolerance, '; --tolerance 0 counts them')
  FROM (SELECT count(*) FILTER (WHERE status = 'close') AS close, count(*) FILTER (WHERE status = 'differs') AS far FROM _dump_compared) c
  CROSS JOIN _dump_mode m WHERE c.close > 0 AND c.far = 0
)
SELECT note FROM notes ORDER BY place, note
