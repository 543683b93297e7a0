-- The pipeline's bubble. Only the wait of the stage that computes most can go, since the others also wait for that one.
-- The last stage receives each micro-batch once, and a schedule that batches its sends with its receives needs one call more.
--
-- @into _opportunities
WITH stages AS (
  SELECT stage, avg(pipeline_wait_us) AS wait_us, min(greatest(pipeline_wait_us, receiving_us)) AS least_us,
    max(greatest(pipeline_wait_us, receiving_us)) AS most_us, avg(step_us) AS step_us,
    avg(compute_us) AS compute_us, array_sort(array_agg(rank)) AS ranks, count(*) OVER () AS stages
  FROM _rank_budgets LEFT JOIN (SELECT rank AS own, avg(bubble_us) AS receiving_us FROM _summaries GROUP BY rank) ON own = rank AND is_coarse
  GROUP BY stage
),
calls AS (
  SELECT r.rank, stage, sum(duration_us) / max(steps) AS calls_us,
    CASE WHEN bool_or(kind = 'batchsendrecv') THEN sum(calls) / max(steps) - 1 ELSE max(calls) / max(steps) END AS micro_batches
  FROM (SELECT rank, kind, sum(calls) AS calls, sum(duration_us) AS duration_us FROM _call_roles WHERE is_p2p AND role = 'pipeline' GROUP BY rank, kind) r
  JOIN _samples b ON b.rank = r.rank
  GROUP BY r.rank, stage
),
longest AS (
  SELECT first_value(rank ORDER BY round(calls_us) DESC, rank) AS rank, max(calls_us) AS calls_us,
    nullif(greatest(first_value(micro_batches ORDER BY stage DESC, rank), 0), 0) AS micro_batches
  FROM _capture CROSS JOIN calls
  WHERE calls_are_whole
)
SELECT 'pipeline_bubble' AS kind, s.ranks, wait_us AS us, CAST(micro_batches IS NULL AS BIGINT) AS doubts,
  concat_ws(' ', say(CASE WHEN 100 * (most_us - least_us) < most_us THEN 'opportunity.even_bubble' ELSE 'opportunity.bubble' END, stage, least_us, most_us, share => wait_us / step_us),
    say(CASE WHEN l.rank IS NOT NULL THEN 'opportunity.pipeline_calls' END, rank => l.rank, calls_us),
    say(CASE WHEN micro_batches IS NOT NULL THEN 'opportunity.micro_batches' END, micro_batches, stages,
      share => (stages - 1) / CAST(micro_batches + stages - 1 AS DOUBLE))) AS evidence,
  say('remedy.pipeline_bubble', enough => 4 * stages) AS remedy
FROM stages s CROSS JOIN longest l
WHERE stages > 1
QUALIFY row_number() OVER (ORDER BY compute_us DESC, stage) = 1
