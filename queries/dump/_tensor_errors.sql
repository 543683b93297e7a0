-- Each pair of saved tensors, compared once. `was_read` is false where a file is missing or damaged.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, side TEXT, ordinal BIGINT, node TEXT, baseline_node TEXT, slot TEXT,
--   dtype TEXT, shape TEXT, is_reliable BOOLEAN, data_name TEXT, was_read BOOLEAN, elements BIGINT, differing BIGINT, cosine DOUBLE,
--   distance DOUBLE, norm DOUBLE, largest DOUBLE, max_abs_error DOUBLE, max_relative_error DOUBLE, share_within_tolerance DOUBLE,
--   share_within_5x_tolerance DOUBLE, region TEXT, worst_index BIGINT[]
SELECT
  p.step, p.rank, p.position, p.side, p.ordinal, p.node, p.baseline_node, p.slot, p.dtype, p.shape, p.is_reliable, p.data_name,
  e.position IS NOT NULL AS was_read, e.* EXCEPT (step, rank, position, side, ordinal)
FROM _dump_tensor_errors_pairs p
LEFT JOIN dump_tensor_errors e ON e.step = p.step AND e.rank = p.rank AND e.position = p.position AND e.side = p.side AND e.ordinal = p.ordinal
