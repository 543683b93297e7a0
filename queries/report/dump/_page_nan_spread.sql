-- `nan-spread` as a graph: a row for each step and hop, and a line from the rank that the value came from.
-- Where ranks share a column, it shows an origin if there is one.
--
-- @columns x BIGINT, x_label TEXT, y BIGINT, y_label TEXT, from_x BIGINT, from_y BIGINT, mark TEXT, rank BIGINT, step BIGINT, node TEXT,
--   via TEXT, from_rank BIGINT, from_node TEXT, ranks_here BIGINT
WITH binned AS (
  SELECT rank, (CAST(row_number() OVER (ORDER BY rank) AS BIGINT) - 1) / ((count(*) OVER () - 1) / greatest($matrix_size, 1) + 1) AS x
  FROM (SELECT DISTINCT rank FROM _dump_files)
),
columns AS (
  SELECT x, CASE WHEN count(*) = 1 THEN CAST(min(rank) AS TEXT) ELSE concat(min(rank), '-', max(rank)) END AS x_label FROM binned GROUP BY x
),
-- What a rank carries over from an earlier step has no hop in this one.
arrivals AS (
  SELECT s.*, b.x, CASE WHEN via <> 'earlier step' THEN hop END AS row_hop FROM nan_spread s JOIN binned b ON b.rank = s.rank
),
placed AS (
  SELECT *, CAST(dense_rank() OVER (ORDER BY step, via <> 'earlier step', row_hop NULLS LAST) AS BIGINT) AS y FROM arrivals
),
linked AS (
  SELECT *, lag(y) OVER (PARTITION BY rank ORDER BY step) AS earlier_y,
    row_number() OVER (PARTITION BY x, y ORDER BY via = 'origin' DESC, rank) AS nth, count(*) OVER (PARTITION BY x, y) AS ranks_here
  FROM placed
),
shown AS (
  SELECT l.*, f.x AS from_x, CASE l.via WHEN 'earlier step' THEN l.earlier_y ELSE f.y END AS from_y
  FROM linked l LEFT JOIN placed f ON f.step = l.step AND f.rank = l.from_rank
  WHERE l.nth = 1 AND l.y <= $matrix_size
)
SELECT c.x, x_label, y, concat('step ', step, CASE WHEN row_hop > 0 THEN say('label.hop', hop => row_hop) END) AS y_label,
  from_x, from_y, CASE WHEN via = 'origin' THEN say('label.rank', rank) END AS mark,
  rank, step, node, via, from_rank, from_node, nullif(ranks_here, 1) AS ranks_here
FROM columns c LEFT JOIN shown s ON s.x = c.x
ORDER BY y, c.x
