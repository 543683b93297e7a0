-- Each node with what pairs it when the two runs number or name their calls differently.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, prefix TEXT, name TEXT, class TEXT, direction TEXT,
--   call_index BIGINT, parent TEXT, parent_path TEXT, source TEXT, stack TEXT[], scope TEXT, fuzzy_key TEXT, turn TEXT
WITH scoped AS (
  SELECT
    step, rank, position, node, kind, prefix, name, class, direction, call_index, parent, parent_path, source, stack,
    CASE kind WHEN 'api' THEN concat_ws('.', nullif(parent_path, ''), lower(name)) ELSE name END AS scope
  FROM dump_nodes
)
SELECT
  *,
  CASE kind
    WHEN 'api' THEN concat_ws(
      ' ', parent, prefix, name, direction,
      row_number() OVER (PARTITION BY step, rank, scope, kind, direction, parent, prefix ORDER BY call_index, position)
    )
    ELSE node
  END AS fuzzy_key,
  concat_ws(' ', kind, direction, row_number() OVER (PARTITION BY step, rank, scope, kind, direction ORDER BY call_index, position)) AS turn
FROM scoped
