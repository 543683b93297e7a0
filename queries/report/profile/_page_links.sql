-- Each link's rate against that of links like it. A cell that several links share shows the worst of them.
--
-- @columns x BIGINT, x_label TEXT, y BIGINT, y_label TEXT, mark TEXT, darkest DOUBLE, rank BIGINT, peer BIGINT, transport TEXT,
--   gb_s DOUBLE, peer_gb_s DOUBLE, slower_percent DOUBLE, reason TEXT
WITH links AS (
  SELECT *, round(greatest(100 * (1 - gb_s / nullif(peer_gb_s, 0)), 0), 1) AS slower_percent FROM slow_links(all => true)
),
binned AS (
  SELECT rank, (CAST(row_number() OVER (ORDER BY rank) AS BIGINT) - 1) / ((count(*) OVER () - 1) / greatest($matrix_size, 1) + 1) AS bin
  FROM (SELECT rank FROM links UNION SELECT peer FROM links WHERE peer IS NOT NULL)
),
bins AS (
  SELECT rank, bin,
    CASE WHEN count(*) OVER same_bin = 1 THEN CAST(rank AS TEXT) ELSE concat(min(rank) OVER same_bin, '-', max(rank) OVER same_bin) END AS label
  FROM binned
  WINDOW same_bin AS (PARTITION BY bin)
),
ranked AS (
  SELECT coalesce(p.bin, $matrix_size + 1) AS x, coalesce(p.label, '?') AS x_label, r.bin AS y, r.label AS y_label, l.*,
    row_number() OVER (PARTITION BY r.bin, p.bin ORDER BY is_slow DESC, slower_percent DESC, l.rank, peer, transport) AS nth
  FROM links l JOIN bins r ON r.rank = l.rank LEFT JOIN bins p ON p.rank = l.peer
)
SELECT x, x_label, y, y_label, CASE WHEN is_slow THEN fill('{1} → {2}', rank, peer) END AS mark, $darkest_link AS darkest,
  rank, peer, transport, round(gb_s, 1) AS gb_s, round(peer_gb_s, 1) AS peer_gb_s, slower_percent, reason
FROM ranked
WHERE nth = 1
ORDER BY y, x
