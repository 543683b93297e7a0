-- Every node that adds to the difference, with its `place` among the suspects.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, module TEXT, score DOUBLE, input_error DOUBLE, output_error DOUBLE,
--   source TEXT, is_origin BOOLEAN, place BIGINT
WITH
origins AS (SELECT step, rank, position, min(turn) AS turn FROM _drift_origins GROUP BY step, rank, position),
reached AS (SELECT step, rank, position, bool_and(turn <> origin) AS is_effect FROM _drift_trace GROUP BY step, rank, position),
nodes AS (
  SELECT
    step, rank, position, name, direction, max(input_error) AS input_error, coalesce(max(output_error), 0) AS output_error, max(score) AS score
  FROM _drift_scores WHERE score > 0 GROUP BY step, rank, position, name, direction
),
compared AS (
  SELECT
    n.*, o.turn, r.is_effect, min(CASE WHEN o.turn IS NOT NULL THEN n.score END) OVER () AS weakest_origin,
    arg_min(n.score, o.turn) OVER (PARTITION BY n.name, n.direction) AS first_score
  FROM nodes n
  LEFT JOIN origins o ON o.step = n.step AND o.rank = n.rank AND o.position = n.position
  LEFT JOIN reached r ON r.step = n.step AND r.rank = n.rank AND r.position = n.position
),
-- What an origin explains does not outrank it, and nor does a repeat of a faulty kernel that is about as bad as its first call.
capped AS (
  SELECT
    * EXCEPT (score),
    CASE
      WHEN turn IS NULL THEN least(score, weakest_origin, CASE WHEN is_effect THEN $origin_score END)
      WHEN score < $peak_slack * first_score THEN least(score, first_score)
      ELSE score
    END AS score
  FROM compared
)
SELECT
  s.step, s.rank, s.position, c.node, CASE c.kind WHEN 'module' THEN c.node ELSE c.parent END AS module, s.score, s.input_error, s.output_error,
  c.source, s.turn IS NOT NULL AS is_origin,
  CAST(row_number() OVER (ORDER BY s.score DESC, s.turn NULLS LAST, s.step, s.position, s.rank) AS BIGINT) AS place
FROM capped s JOIN _dump_counterparts c ON c.step = s.step AND c.rank = s.rank AND c.position = s.position
