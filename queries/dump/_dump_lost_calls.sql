-- Where each rank's dumper first lost calls. Anything after that may have come by a call that is not on record.
--
-- @columns rank BIGINT, step BIGINT, position BIGINT, node TEXT
SELECT rank, min(step) AS step, arg_min(position, step) AS position, arg_min(node, step) AS node
FROM _dump_gaps WHERE gap = 'lost calls' GROUP BY rank
