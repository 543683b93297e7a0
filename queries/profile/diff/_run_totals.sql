-- A run's time per step on each rank, by figure, op type, API and link. A server's step is an iteration of its commonest phase.
--
-- @columns kind TEXT, level TEXT, name TEXT, rank BIGINT, total_us DOUBLE, amount DOUBLE
WITH phases AS (
  SELECT rank, phase, sum(iterations) AS steps, sum(span_us) AS span_us, sum(computing_us) AS computing_us, sum(waiting_us) AS waiting_us,
    sum(host_us) AS host_us, sum(sum(iterations)) OVER (PARTITION BY rank) AS all_steps,
    row_number() OVER (PARTITION BY rank ORDER BY sum(iterations) DESC, phase) AS place
  FROM (SELECT * REPLACE (CASE WHEN phase = 'train' AND step = mark THEN 1 ELSE iterations END AS iterations) FROM _steps)
  GROUP BY rank, phase
),
steps AS (
  SELECT rank, all_steps AS steps, all_steps / CAST(steps AS DOUBLE) AS scale, span_us, computing_us, waiting_us, host_us FROM phases WHERE place = 1
),
totals AS (
  SELECT 'step' AS kind, f.name, rank, [span_us, computing_us, waiting_us, host_us][f.place] * scale AS total_us, CAST(NULL AS BIGINT) AS amount,
    CAST(NULL AS TEXT) AS level
  FROM steps CROSS JOIN (VALUES (1, 'step'), (2, 'computing'), (3, 'communication'), (4, 'host')) AS f(place, name)
  UNION ALL
  SELECT 'step', phase, rank, span_us * all_steps / steps, NULL, NULL AS level FROM phases WHERE phase <> 'train'
  UNION ALL
  -- Totals of the whole capture cannot be shared out among some of its steps.
  SELECT kind, name, rank, total_us, count, level FROM _statistics WHERE is_exact
  UNION ALL
  SELECT 'link', concat(transport, ' ', rank, '-', coalesce(CAST(peer AS TEXT), '?')), rank, transit_us, bytes, NULL AS level FROM comm_links
)
SELECT kind, level, name, t.rank, sum(total_us) / coalesce(s.steps, 1) AS total_us, CAST(sum(amount) AS DOUBLE) / coalesce(s.steps, 1) AS amount
FROM totals t LEFT JOIN steps s ON s.rank = t.rank
GROUP BY kind, level, name, t.rank, s.steps
