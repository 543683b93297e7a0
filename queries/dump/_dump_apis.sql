-- APIs whose values do not mean what those of a computation do.
--
--   allocates   Its output is uninitialised memory.
--   fills       Its output is a constant or random, whatever its first input held.
--   overwrites  Its first input is only a destination.
--   inserts     It writes a constant or another tensor into part of its input.
--   moves       It hands on values unchanged, so it may handle a buffer that nothing has filled yet.
--   unmasks     It turns the -inf of a mask into finite values.
--   inspects    It asks about values, so a finite answer does not show them to be gone.
--
-- @columns name TEXT, habit TEXT
SELECT unnest(names) AS name, habit
FROM (VALUES
  ('allocates', ['empty', 'empty_like', 'empty_strided', 'empty_permuted', 'empty_with_format', 'new_empty', 'new_empty_strided', 'resize_', 'resize_as_']),
  ('fills', [
    'full', 'full_like', 'new_full', 'fill_', 'fill', 'zero_', 'zeros_like', 'ones_like', 'new_zeros', 'new_ones',
    'normal_', 'uniform_', 'bernoulli_', 'random_', 'rand_like', 'randn_like'
  ]),
  ('overwrites', ['copy_']),
  ('inserts', ['__setitem__', 'masked_fill', 'masked_fill_', 'where', 'index_fill', 'index_fill_', 'index_put_', 'index_copy_', 'scatter_', 'pad']),
  ('moves', [
    '__getitem__', 'view', 'view_as', 'reshape', 'reshape_as', 'flatten', 'unflatten', 'squeeze', 'unsqueeze', 'expand', 'expand_as',
    'transpose', 'permute', 't', 'narrow', 'select', 'chunk', 'split', 'split_with_sizes', 'tensor_split', 'unbind', 'as_strided',
    'contiguous', 'clone', 'detach', 'to', 'type', 'type_as', 'float', 'half', 'bfloat16', 'cpu', 'npu', 'cuda', 'pin_memory',
    'requires_grad_', 'tensor', 'as_tensor', 'new_tensor'
  ]),
  ('unmasks', [
    'softmax', '_softmax', 'log_softmax', 'logsumexp', 'cross_entropy', 'scaled_dot_product_attention', 'multi_head_attention_forward',
    'npu_scaled_masked_softmax', 'npu_fusion_attention', 'npu_prompt_flash_attention', 'npu_incre_flash_attention'
  ]),
  ('inspects', ['isnan', 'isinf', 'isneginf', 'isposinf', 'isfinite', 'isclose', 'allclose', 'equal', 'eq', 'ne', '__eq__', '__ne__', 'item'])
) AS listed(habit, names)
