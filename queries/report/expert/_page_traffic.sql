-- The share of all tokens that each GPU sends to each GPU. Where GPUs share a row or a column, their shares are added up.
--
-- @columns x BIGINT, x_label TEXT, y BIGINT, y_label TEXT, band TEXT, darkest DOUBLE, source_gpu TEXT, target_gpu TEXT,
--   token_percent DOUBLE, tokens DOUBLE
WITH sized AS (
  SELECT gpus, gpus_per_node, (gpus - 1) / greatest($matrix_size, 1) + 1 AS width FROM _expert_cluster
),
cells AS (
  SELECT target / width AS x, source / width AS y, gpus, gpus_per_node, width, sum(share) AS share, sum(tokens) AS tokens
  FROM sized CROSS JOIN expert_traffic(level => 'gpu')
  GROUP BY target / width, source / width, gpus, gpus_per_node, width
),
labelled AS (
  SELECT *, concat(x * width, CASE WHEN width > 1 THEN concat('-', least(x * width + width, gpus) - 1) END) AS x_label,
    concat(y * width, CASE WHEN width > 1 THEN concat('-', least(y * width + width, gpus) - 1) END) AS y_label
  FROM cells
)
SELECT x, x_label, y, y_label,
  CASE WHEN gpus_per_node < gpus AND gpus_per_node > width AND gpus_per_node % width = 0
    THEN say('label.node', node => x * width / gpus_per_node) END AS band,
  100 * max(share) OVER () AS darkest, y_label AS source_gpu, x_label AS target_gpu, round(100 * share, 3) AS token_percent, round(tokens) AS tokens
FROM labelled
ORDER BY y, x
