-- The renamings that a layer mapping asks for on each rank, by the path of the parent module.
--
-- @param layer_mapping DATA = NULL  A YAML file that gives the baseline's names for this run's modules: `Class: {attribute: name}`.
WITH modules AS (SELECT DISTINCT rank, name AS path, class FROM _dump_scopes WHERE kind = 'module')
SELECT parents.rank, parents.path, m.attribute, m.baseline_attribute
FROM layer_mapping.dump_layer_mapping m
JOIN (
  SELECT * FROM modules
  UNION SELECT rank, '', 'TopLayer' FROM modules
  UNION SELECT rank, '', 'Cell' FROM modules
) parents ON parents.class = m.class
