-- The range of each figure among a stage's ranks, beside its slowest rank and a healthy one. Figures are means over steps.
-- Of many stages, those with a slow rank and the heaviest are shown.
--
-- @column stage          BIGINT Pipeline stage; 0 if there is no pipeline.
-- @column figure         TEXT   `computing`, `communication` (not overlapped, waiting included) or `host` (idle, waiting for the host).
-- @column min_ms         DOUBLE The least among the stage's ranks.
-- @column max_ms         DOUBLE The most.
-- @column slowest_rank   BIGINT The rank with the most of this figure, which need not be a slow card. For communication it is the one that waits longest.
-- @column slowest_ms     DOUBLE Its figure.
-- @column reference_rank BIGINT The rank nearest to the stage's reference.
-- @column reference_ms   DOUBLE Its figure.
WITH means AS (
  SELECT rank, stage, sum(computing_us) / count(DISTINCT mark) AS computing_us, sum(waiting_us) / count(DISTINCT mark) AS waiting_us,
    sum(host_us) / count(DISTINCT mark) AS host_us
  FROM _compared_steps
  GROUP BY rank, stage
),
shown AS (
  SELECT h.stage, max(h.rank) FILTER (WHERE h.place = 1) AS reference_rank
  FROM _healthy_ranks h JOIN _stage_loads l ON l.stage = h.stage
  GROUP BY h.stage, l.heaviness, l.lightness
  ORDER BY bool_or(h.is_suspect) DESC, l.lightness = 1 DESC, l.heaviness
  LIMIT 3
),
figures AS (
  SELECT m.rank, m.stage, f.place, f.figure, round([computing_us, waiting_us, host_us][f.place] / 1e3, 1) AS ms
  FROM means m CROSS JOIN (VALUES (1, 'computing'), (2, 'communication'), (3, 'host')) AS f(place, figure)
)
SELECT s.stage, figure, min(ms) AS min_ms, max(ms) AS max_ms,
  first_value(rank ORDER BY ms DESC, rank) AS slowest_rank, max(ms) AS slowest_ms,
  reference_rank, max(ms) FILTER (WHERE rank = reference_rank) AS reference_ms
FROM shown s JOIN figures f ON f.stage = s.stage
GROUP BY s.stage, place, figure, reference_rank
ORDER BY s.stage, place
