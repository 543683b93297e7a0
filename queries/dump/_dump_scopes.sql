-- Each node with what pairs it when the two runs number or name their calls differently.
--
-- `fuzzy_key` and `ported_key` leave out what two frameworks spell differently: `Cell` and `Module`, `Mint` and `Torch`, and classes.
-- `calls` counts the calls of its API in the step, and `call_site` says which of those from its line and module it is.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, prefix TEXT, name TEXT, class TEXT, direction TEXT,
--   call_index BIGINT, parent TEXT, parent_path TEXT, source TEXT, stack TEXT[], scope TEXT, caller TEXT, calls BIGINT, ported_key TEXT,
--   fuzzy_key TEXT, call_site TEXT, turn TEXT
WITH scoped AS (
  SELECT
    step, rank, position, node, kind, prefix, name, class, direction, call_index, parent, parent_path, source, stack,
    CASE kind WHEN 'api' THEN concat_ws('.', nullif(parent_path, ''), lower(name)) ELSE name END AS scope,
    concat_ws(' ', parent_path, split_part(parent, '.', -2), split_part(parent, '.', -1)) AS caller,
    CASE WHEN kind <> 'api' OR prefix = 'Tensor' THEN kind WHEN prefix LIKE '%Distributed' THEN 'Distributed' ELSE 'function' END AS family,
    CASE WHEN kind = 'api' AND direction = 'backward' THEN -position ELSE position END AS forward_order,
    CASE WHEN kind <> 'api' THEN coalesce(call_index, 0) END AS module_call,
    substr(source, strpos(source, ': ')) AS code
  FROM dump_nodes
),
numbered AS (
  SELECT
    *, concat_ws(' ', kind, family, name, direction, module_call) AS spelling,
    row_number() OVER (PARTITION BY step, rank, kind, family, name, direction, module_call ORDER BY forward_order) AS in_step,
    row_number() OVER (PARTITION BY step, rank, kind, family, name, direction, module_call, caller ORDER BY call_index, position) AS in_caller,
    row_number() OVER (PARTITION BY step, rank, prefix, name, direction, caller, code ORDER BY call_index, position) AS in_line,
    count(*) OVER (PARTITION BY step, rank, prefix, name, direction) AS calls
  FROM scoped
)
SELECT
  step, rank, position, node, kind, prefix, name, class, direction, call_index, parent, parent_path, source, stack, scope, caller, calls,
  concat_ws(' ', spelling, in_step) AS ported_key,
  CASE kind WHEN 'api' THEN concat_ws(' ', caller, spelling, in_caller) ELSE concat_ws(' ', spelling, in_step) END AS fuzzy_key,
  concat(in_line, code) AS call_site,
  concat_ws(' ', kind, direction, row_number() OVER (PARTITION BY step, rank, scope, kind, direction ORDER BY call_index, position)) AS turn
FROM numbered
