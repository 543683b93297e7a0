-- The ranks and steps whose modules and stacks `nan-origin` needs.
--
-- @columns step BIGINT, rank BIGINT
SELECT DISTINCT step, rank FROM _nan_trace WHERE turn = origin
