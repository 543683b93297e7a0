-- The error along the network, in the step of the likeliest suspect: on the ranks of the first suspects.
-- A long step is thinned to the worst call of each stretch. The origins are marked, or else the first suspects.
--
-- @columns call BIGINT, error DOUBLE, band TEXT, joined BIGINT, mark TEXT, node TEXT, input_error DOUBLE, output_error DOUBLE, score DOUBLE
WITH
suspects AS (
  SELECT *, first_value(step) OVER (ORDER BY place) AS first_step
  FROM (SELECT *, bool_or(is_origin) OVER () AS has_origin FROM _drift_ranking WHERE place <= $suspects_marked)
  WHERE is_origin OR NOT has_origin
),
lanes AS (SELECT step, rank, min(place) AS lane FROM suspects WHERE step = first_step GROUP BY step, rank),
calls AS (
  SELECT
    n.step, n.rank, n.position, n.node, n.input_error, n.output_error, l.lane, s.place, s.score,
    n.position * $path_points / (max(n.position) OVER (PARTITION BY n.rank) + 1) AS stretch
  FROM lanes l
  JOIN _drift_scores n ON n.step = l.step AND n.rank = l.rank AND n.entry = 0 AND NOT n.hands_on
  LEFT JOIN suspects s ON s.step = n.step AND s.rank = n.rank AND s.position = n.position
  WHERE n.output_error IS NOT NULL
)
SELECT
  position AS call, greatest(output_error, max(output_error) OVER () / $path_range) AS error,
  say('label.step_rank', step, rank) AS band, 1 AS joined,
  CASE WHEN place = 1 THEN concat('1 ', node) ELSE CAST(place AS TEXT) END AS mark, node, input_error, output_error, score
FROM (SELECT *, row_number() OVER (PARTITION BY rank, stretch ORDER BY output_error DESC, position) AS nth FROM calls)
WHERE nth = 1 OR place IS NOT NULL
ORDER BY lane, position
