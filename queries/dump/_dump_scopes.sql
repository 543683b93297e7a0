-- Each node with where it ran, read once. `api` is what its calls share, and `caller` the call of the module that it ran in.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, prefix TEXT, name TEXT, class TEXT, direction TEXT,
--   call_index BIGINT, parent TEXT, parent_path TEXT, source TEXT, api TEXT, scope TEXT, caller TEXT
SELECT
  step, rank, position, node, kind, prefix, name, class, direction, call_index, parent, parent_path, source,
  concat_ws(' ', prefix, name, direction) AS api,
  CASE kind WHEN 'api' THEN concat_ws('.', nullif(parent_path, ''), lower(name)) ELSE name END AS scope,
  concat_ws(' ', parent_path, split_part(parent, '.', -2), split_part(parent, '.', -1)) AS caller
FROM dump_nodes
