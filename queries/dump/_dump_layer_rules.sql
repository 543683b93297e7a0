-- The renamings that a layer mapping asks for on each rank, by the path of the parent module.
--
-- @param layer_mapping DATA = NULL  A YAML file that gives the baseline's names for this run's modules: `Class: {attribute: name}`.
-- @columns rank BIGINT, path TEXT, attribute TEXT, baseline_attribute TEXT
WITH
modules AS (SELECT DISTINCT rank, name AS path, class FROM _dump_scopes WHERE kind = 'module'),
listed AS (
  SELECT parents.rank, parents.path, m.attribute, m.baseline_attribute
  FROM layer_mapping.dump_layer_mapping m
  JOIN (
    SELECT * FROM modules
    UNION SELECT rank, '', 'TopLayer' FROM modules
    UNION SELECT rank, '', 'Cell' FROM modules
  ) parents ON parents.class = m.class
),
-- One framework numbers a pipeline stage's layers from 0, and another through the whole model.
renumbered AS (
  SELECT
    here.rank, here.path, concat('layers.', here.layer) AS attribute,
    concat(coalesce(renamed.baseline_attribute, 'layers'), '.', here.layer - here.first + coalesce(there.first, 0)) AS baseline_attribute
  FROM _dump_stage_layers here
  LEFT JOIN (SELECT rank, min(first) AS first FROM baseline._dump_stage_layers GROUP BY rank) there ON there.rank = here.rank
  LEFT JOIN listed renamed ON renamed.rank = here.rank AND renamed.path = here.path AND renamed.attribute = 'layers'
  CROSS JOIN (SELECT count(*) AS entries FROM layer_mapping.dump_layer_mapping) mapping
  WHERE mapping.entries > 0
)
SELECT * FROM listed UNION ALL SELECT * FROM renumbered
