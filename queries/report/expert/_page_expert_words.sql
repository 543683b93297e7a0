-- The title and caption of each figure on experts, and what to say if it has no data.
--
-- @param policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded) = 'balanced-local' How tokens are split over an expert's replicas.
SELECT 'policies' AS figure, localized($lang, 'Policies', '分发策略') AS title,
  localized($lang,
    'Where each policy sends the tokens, in percent. Imbalance is a layer''s largest GPU load over its mean.',
    '各策略下 token 的去向（百分比）。不均衡度是一层中最大 GPU 负载与均值之比。') AS caption,
  localized($lang, 'No token is dispatched.', '没有可分发的 token。') AS why_empty
UNION ALL
SELECT 'traffic', localized($lang, 'Traffic', '流量矩阵'),
  fill(localized($lang, 'Tokens from GPU to GPU under `{1}`, over all layers.', '`{1}` 策略下 GPU 之间的 token 流量，各层合计。'), $policy),
  localized($lang, 'No token is dispatched.', '没有可分发的 token。')
UNION ALL
SELECT 'hotspots', localized($lang, 'Hot spots', '热点'),
  fill(localized($lang,
    'The most overloaded GPUs under `{1}`. A hot expert with one replica is beyond any policy.', '`{1}` 策略下负载最高的 GPU。只有一个副本的热点专家无法靠分发策略缓解。'), $policy),
  localized($lang, 'No token is dispatched.', '没有可分发的 token。')
UNION ALL
SELECT 'placement', localized($lang, 'Faults in the placement', '部署问题'), '', localized($lang, 'None was found.', '未发现问题。')
