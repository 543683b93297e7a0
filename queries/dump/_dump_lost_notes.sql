-- That the dumper lost calls, if it did.
--
-- @columns note TEXT
SELECT say('dump.lost_calls', ranks => array_agg(rank), step => min(step), node => arg_min(node, step)) AS note
FROM _dump_lost_calls HAVING count(*) > 0
