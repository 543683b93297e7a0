-- The communication calls, read once.
--
-- @columns rank BIGINT, step BIGINT, position BIGINT, node TEXT, entry BIGINT, sequence BIGINT, not_before BIGINT, operation TEXT,
--   communications_type TEXT, peer BIGINT, tag BIGINT, group_id TEXT, group_size BIGINT, group_rank BIGINT, world_size BIGINT, sent TEXT,
--   received TEXT, nonfinite_inputs TEXT[], nonfinite_outputs TEXT[], input_norm DOUBLE, output_norm DOUBLE
SELECT
  rank, step, position, node, entry, sequence, not_before, operation, communications_type, peer, tag, group_id,
  group_size, group_rank, world_size, sent, received, nonfinite_inputs, nonfinite_outputs, input_norm, output_norm
FROM dump_calls
