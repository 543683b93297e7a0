-- The communication calls, read once.
SELECT
  rank, step, position, node, entry, sequence, not_before, operation, communications_type, peer, tag, group_id,
  group_size, group_rank, world_size, sent, received, nonfinite_inputs, nonfinite_outputs, input_norm, output_norm
FROM dump_calls
