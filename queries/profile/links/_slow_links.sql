-- The slow links, each with the ranks to blame: a card that is behind several of them, else both ends.
--
-- @columns rank BIGINT, peer BIGINT, end_key TEXT, transport TEXT, bytes BIGINT, transit_us DOUBLE, peer_us DOUBLE, excess_us DOUBLE,
--   slow_bytes BIGINT, slow_us DOUBLE, retries BIGINT, steps BIGINT[], small_packets_us DOUBLE, unaligned_us DOUBLE, reason TEXT, fix TEXT,
--   blamed BIGINT[], shared_by BIGINT, link TEXT
WITH slow AS (
  SELECT * FROM _links WHERE reason IS NOT NULL
),
ends AS (
  SELECT rank, end_key FROM slow UNION SELECT peer, CAST(rank AS TEXT) FROM slow WHERE peer IS NOT NULL
),
degrees AS (
  SELECT rank, count(*) AS slow_links FROM ends GROUP BY rank
)
SELECT s.*, 'slow_link/' || reason AS fix,
  CASE
    WHEN s.peer IS NULL OR own.slow_links > other.slow_links THEN [s.rank]
    WHEN other.slow_links > own.slow_links THEN [s.peer]
    ELSE [s.rank, s.peer]
  END AS blamed,
  greatest(own.slow_links, other.slow_links) AS shared_by,
  concat(least(s.rank, s.peer), '-', CASE WHEN s.peer IS NULL THEN '?' ELSE CAST(greatest(s.rank, s.peer) AS TEXT) END) AS link
FROM slow s JOIN degrees own ON own.rank = s.rank LEFT JOIN degrees other ON other.rank = s.peer
