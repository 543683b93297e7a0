-- The ranks to look into, and for each up to two peers to compare it with, since a rank may lack the detailed files.
-- `step` is NULL where the whole capture is compared.
--
-- @param max_suspects BIGINT = 16 Look into at most this many slow ranks for each cause.
-- @columns scope TEXT, part TEXT, rank BIGINT, step BIGINT, excess_us DOUBLE, peer BIGINT, place BIGINT
WITH peers AS (
  SELECT rank, stage, place FROM _healthy_ranks WHERE NOT is_suspect AND place <= 2
),
-- A stage with no healthy rank is compared with another stage.
staged_peers AS (
  SELECT l.stage, p.rank, row_number() OVER (PARTITION BY l.stage ORDER BY abs(p.stage - l.stage), p.stage, p.place) AS place
  FROM _stage_loads l CROSS JOIN peers p
  WHERE l.stage = p.stage OR l.stage NOT IN (SELECT stage FROM peers)
),
in_step AS (
  SELECT m.part, m.rank, m.step, m.worst_us, c.rank AS peer,
    row_number() OVER (PARTITION BY m.part ORDER BY c.computing_us + c.host_us, c.rank) AS place
  FROM _moving m JOIN _compared_steps c ON c.stage = m.stage AND c.replica = m.replica AND c.step = m.step AND c.rank <> m.rank
)
SELECT 'rank' AS scope, s.part, s.rank, CAST(NULL AS BIGINT) AS step, s.excess_us, p.rank AS peer, CAST(p.place AS BIGINT) AS place
FROM _suspects s JOIN staged_peers p ON p.stage = s.stage
WHERE s.place <= $max_suspects AND p.place <= 2
UNION ALL
SELECT 'cluster', part, rank, step, worst_us, peer, CAST(place AS BIGINT) FROM in_step WHERE place <= 2
UNION ALL
SELECT 'stage', 'load', h.rank, NULL, heavy.computing_us - light.computing_us, l.rank, CAST(h.place * 2 + l.place AS BIGINT)
FROM _step_time CROSS JOIN _stage_loads heavy CROSS JOIN _stage_loads light
JOIN peers h ON h.stage = heavy.stage
JOIN peers l ON l.stage = light.stage
WHERE heavy.heaviness = 1 AND light.lightness = 1 AND heavy.excess_us >= min_cost_us
