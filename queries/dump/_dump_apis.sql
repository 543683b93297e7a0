-- APIs whose values do not mean what those of a computation do.
--
--   allocates   Its output is uninitialised memory.
--   fills       Its output is a constant or random, whatever its first input held.
--   overwrites  Its first input is only a destination.
--   inserts     It writes a constant or another tensor into part of its input.
--   views       It runs no kernel, and may show a buffer that nothing has filled yet.
--   moves       It copies values unchanged, so it too may handle such a buffer.
--   unmasks     It turns the -inf of a mask into finite values.
--   inspects    It asks about values, so a finite answer does not show them to be gone.
--   adds        Its terms may cancel, which leaves their errors in a smaller result. `averages` also divides by their number.
--   raises      It multiplies a relative error by its exponent.
--   jumps       It has a step or a pole, so rounding can change single elements by any amount.
--
-- An overload, as in `Aten.empty.memory_format`, goes by the first part of its name.
--
-- @columns name TEXT, habit TEXT
SELECT unnest(names) AS name, habit
FROM (VALUES
  ('allocates', ['empty', 'empty_like', 'empty_strided', 'empty_permuted', 'empty_with_format', 'new_empty', 'new_empty_strided', 'resize_', 'resize_as_']),
  ('fills', [
    'full', 'full_like', 'new_full', 'fill_', 'fill', 'zero_', '_foreach_zero_', 'zeros_like', 'ones_like', 'new_zeros', 'new_ones',
    'normal_', 'uniform_', 'bernoulli_', 'random_', 'rand_like', 'randn_like'
  ]),
  ('overwrites', ['copy_', '_foreach_copy_']),
  ('inserts', ['__setitem__', 'masked_fill', 'masked_fill_', 'where', 'index_fill', 'index_fill_', 'index_put_', 'index_copy_', 'scatter_', 'pad']),
  ('views', [
    'view', '_unsafe_view', 'view_as', 'unflatten', 'squeeze', 'unsqueeze', 'expand', 'expand_as', 'transpose', 'permute', 't', 'narrow',
    'select', 'slice', 'chunk', 'split', 'split_with_sizes', 'tensor_split', 'unbind', 'as_strided', 'detach', 'alias', 'requires_grad_'
  ]),
  ('moves', [
    '__getitem__', 'reshape', 'reshape_as', 'flatten', 'contiguous', 'clone', 'to', '_to_copy', 'type', 'type_as', 'float', 'half',
    'bfloat16', 'cpu', 'npu', 'cuda', 'pin_memory', 'tensor', 'as_tensor', 'new_tensor', 'split_with_sizes_copy'
  ]),
  ('adds', [
    'add', 'add_', '__add__', '__radd__', '__iadd__', 'sub', 'sub_', 'subtract', 'rsub', '__sub__', '__rsub__', '__isub__', 'sum', 'nansum',
    'all_reduce', 'reduce'
  ]),
  ('averages', ['mean', 'nanmean']),
  ('raises', ['exp', 'exp_', 'exp2', 'expm1']),
  ('jumps', [
    'sign', 'sgn', 'round', 'floor', 'ceil', 'trunc', 'remainder', 'fmod', 'reciprocal', 'log', 'addcdiv', 'addcdiv_', '_foreach_addcdiv_',
    '_fused_adam_', '_fused_adamw_', 'npu_apply_adam_w'
  ]),
  ('unmasks', [
    'softmax', '_softmax', 'log_softmax', 'logsumexp', 'cross_entropy', 'scaled_dot_product_attention', 'multi_head_attention_forward',
    'npu_scaled_masked_softmax', 'npu_fusion_attention', 'npu_prompt_flash_attention', 'npu_incre_flash_attention'
  ]),
  ('inspects', ['isnan', 'isinf', 'isneginf', 'isposinf', 'isfinite', 'isclose', 'allclose', 'equal', 'eq', 'ne', '__eq__', '__ne__', 'item'])
) AS listed(habit, names)
