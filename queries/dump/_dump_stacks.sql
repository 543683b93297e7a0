-- Each node's Python stack, if it is asked for. It is far larger than all else that is known of a node.
--
-- @inline
-- @param complete_stack BOOLEAN = false Give the whole Python stack in `stack`.
-- @columns step BIGINT, rank BIGINT, position BIGINT, stack TEXT[]
SELECT step, rank, position, stack FROM dump_nodes WHERE $complete_stack
