-- The column of each rank in a figure. Ranks run stage by stage, and neighbours share a column when there are too many.
--
-- @param columns BIGINT = 128 About how many columns a figure by rank may have.
-- @columns rank BIGINT, width BIGINT, x BIGINT, x_label TEXT, band TEXT
WITH sized AS (
  SELECT rank, stage, (count(*) OVER () - 1) / greatest($columns, 1) + 1 AS width, max(stage) OVER () > min(stage) OVER () AS has_stages
  FROM step_summary
),
binned AS (
  SELECT *, (CAST(row_number() OVER (PARTITION BY stage ORDER BY rank) AS BIGINT) - 1) / width AS bin FROM sized
)
SELECT rank, width, CAST(dense_rank() OVER (ORDER BY stage, bin) AS BIGINT) AS x,
  CASE WHEN count(*) OVER bins = 1 THEN CAST(rank AS TEXT) ELSE concat(min(rank) OVER bins, '-', max(rank) OVER bins) END AS x_label,
  CASE WHEN has_stages THEN concat('stage ', stage) END AS band
FROM binned
WINDOW bins AS (PARTITION BY stage, bin)
