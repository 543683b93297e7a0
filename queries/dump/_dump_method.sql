-- One row: how the two runs' nodes are paired.
--
-- @param fuzzy_match BOOLEAN = false  Pair a module's APIs by name and order in it, whatever their call numbers are.
-- @columns pairing TEXT
SELECT
  CASE WHEN $fuzzy_match THEN 'fuzzy' WHEN rules > 0 THEN 'mapped' WHEN here.is_mindspore <> there.is_mindspore THEN 'ported' ELSE 'exact' END AS pairing
FROM (SELECT count(*) AS rules FROM _dump_layer_rules) CROSS JOIN _dump_framework here CROSS JOIN baseline._dump_framework there
