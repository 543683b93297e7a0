-- Each rank's kernels, packed where its files are read.
--
-- @columns rank BIGINT, piece BLOB
SELECT rank, unnest(track_pieces(rank,
  CASE WHEN coalesce(op_type, name, '') !~ $carrier_ops AND coalesce(name, '') !~ $carrier_ops THEN 'kernel' END,
  coalesce(op_type, name), input_shapes, step, start_ns, end_ns, input_types, core_type IN ('AI_CORE', 'MIX_AIC'), stream, launch_ns,
  NULL, NULL, NULL)) AS piece
FROM kernels
