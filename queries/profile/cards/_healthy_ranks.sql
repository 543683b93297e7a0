-- Each stage's ranks, those nearest to its reference first, and suspects last. `steps` is how many its files cover.
--
-- @columns rank BIGINT, stage BIGINT, steps BIGINT, is_suspect BOOLEAN, place UInt64
WITH distances AS (
  SELECT c.rank, c.stage, s.rank IS NOT NULL AS is_suspect, max(n.steps) AS steps,
    round(avg(abs(host_us - peer_host_us) + abs(computing_us - peer_load_us))) AS distance_us
  FROM _compared_steps c LEFT JOIN _suspects s ON s.rank = c.rank
  JOIN (SELECT rank, count(DISTINCT mark) AS steps FROM _referred_steps GROUP BY rank) n ON n.rank = c.rank
  GROUP BY c.rank, c.stage, s.rank
)
SELECT rank, stage, steps, is_suspect, row_number() OVER (PARTITION BY stage ORDER BY is_suspect, steps DESC, distance_us, rank) AS place
FROM distances
