-- Each parameter as each rank first used it in each step. `kind` is its module's path without numbers.
--
-- @columns step BIGINT, rank BIGINT, parameter TEXT, kind TEXT, position BIGINT, node TEXT, shape TEXT, md5 TEXT, mean DOUBLE,
--   figures TEXT, spread DOUBLE, is_telling BOOLEAN, is_first BOOLEAN
SELECT
  step, rank, concat_ws('.', nullif(name, ''), slot) AS parameter, regexp_replace(name, '[0-9]+', '', 'g') AS kind, position, node, shape, md5, mean,
  concat_ws(' ', shape, max, min, mean, norm) AS figures,
  -- How far the Mean of an independent draw would lie. A constant matrix says nothing about who holds the same.
  norm / elements AS spread, shape LIKE '%,%' AND (max <> min OR max IS NULL) AS is_telling,
  step = min(step) OVER (PARTITION BY rank) AS is_first
FROM (
  SELECT *, row_number() OVER (PARTITION BY step, rank, name, slot ORDER BY position) AS nth
  FROM _dump_values WHERE side = 'parameter' AND is_tensor AND (max IS NOT NULL OR md5 IS NOT NULL)
)
WHERE nth = 1
