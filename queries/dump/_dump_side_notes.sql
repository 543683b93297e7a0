-- Which steps and ranks a comparison left out, or paired with others.
--
-- @columns note TEXT
WITH
one_sided AS (
  SELECT
    say(CASE WHEN rank IS NULL THEN 'compare.baseline' ELSE 'compare.this_run' END) AS side,
    coalesce(step, baseline_step) AS step, coalesce(rank, baseline_rank) AS rank
  FROM _dump_sides WHERE rank IS NULL OR baseline_rank IS NULL
)
SELECT say('drift.one_sided', dumps => count(*), side, ranks => array_agg(DISTINCT rank), steps => array_agg(DISTINCT step)) AS note
FROM one_sided GROUP BY side
UNION ALL
SELECT say('drift.other_place', step, rank, baseline_step, baseline_rank)
FROM (SELECT * FROM _dump_sides WHERE step <> baseline_step OR rank <> baseline_rank ORDER BY step, rank LIMIT 1)
