-- Why each rank that was looked into computes for longer than its peer.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, cause TEXT, reason TEXT, culprit TEXT, filler TEXT, detail TEXT
WITH clocks AS (
  SELECT rank, avg(mhz) AS mhz, min(mhz) AS lowest_mhz
  FROM core_frequency
  WHERE rank IN (SELECT rank FROM _drilled_ranks WHERE cause = 'compute')
  GROUP BY rank
),
-- The work of these kernels depends on masks, sequence lengths or routing, which their shapes do not show.
ops AS (
  SELECT *, op_type ~* 'attention|grouped|gmm|moe' AS is_valued FROM _op_changes
),
totals AS (
  SELECT scope, rank, peer, has_shapes, sum(own_calls) AS own_calls, sum(peer_calls) AS peer_calls, sum(extra_us) AS extra_us,
    sum(more_calls_us) AS more_calls_us, sum(slower_us) AS slower_us, sum(other_shapes_us) AS other_shapes_us,
    sum(own_us) AS own_us, sum(shared_us) AS shared_us,
    sum(shared_us) / nullif(sum(shared_us) - sum(slower_us), 0) AS slowdown,
    max(op_type) FILTER (WHERE place = 1) AS top_op, max(extra_us) AS top_us,
    sum(slower_us) FILTER (WHERE NOT is_valued) / nullif(sum(shared_us - slower_us) FILTER (WHERE NOT is_valued), 0) AS fixed_work_slower
  FROM ops
  GROUP BY scope, rank, peer, has_shapes
),
clocked AS (
  SELECT t.*, p.excess_us,
    -- If the shapes that both ranks run are clearly slower, so are the others.
    CASE WHEN slowdown > 1.05 AND shared_us > 0.02 * own_us THEN (own_us - shared_us) * (1 - 1 / slowdown) ELSE 0 END AS also_slower_us,
    own.lowest_mhz, other.lowest_mhz AS peer_mhz,
    coalesce(own.lowest_mhz < 0.97 * other.lowest_mhz AND own.mhz < other.mhz, false) AS is_throttled,
    coalesce(fixed_work_slower < 0.2 * (slowdown - 1), false) AS only_valued_differ
  FROM totals t
  JOIN _op_pairs p ON p.scope = t.scope AND p.rank = t.rank
  LEFT JOIN clocks own ON own.rank = t.rank
  LEFT JOIN clocks other ON other.rank = t.peer
),
classified AS (
  SELECT *,
    CASE WHEN scope = 'stage' THEN
        -- One host can hold a whole stage.
        CASE WHEN has_shapes AND slowdown > 1.1 AND slower_us >= 0.7 * excess_us AND NOT only_valued_differ THEN 'degraded_hardware' ELSE 'stage_imbalance' END
      -- The files must explain a good part of what the step trace shows.
      WHEN extra_us < 0.3 * excess_us THEN 'undetermined'
      WHEN only_valued_differ AND NOT is_throttled AND slower_us > 0.5 * extra_us THEN 'undetermined'
      ELSE classify_bottleneck(NULL, NULL, extra_us, 0, NULL, NULL, 0, {
        uneven_load: CASE WHEN has_shapes OR more_calls_us > slower_us THEN more_calls_us END,
        dynamic_shape: CASE WHEN has_shapes THEN other_shapes_us - also_slower_us END,
        -- Without shapes, longer calls may be larger calls. Only the clock can then tell.
        degraded_hardware: CASE WHEN has_shapes OR is_throttled THEN slower_us + also_slower_us END
      })['reason']
    END AS reason
  FROM clocked
)
SELECT c.scope, c.rank, c.peer, 'compute' AS cause, reason,
  CASE WHEN c.extra_us >= 0.3 * excess_us THEN top_op END AS culprit,
  CASE WHEN reason = 'undetermined' AND only_valued_differ AND c.extra_us >= 0.3 * excess_us THEN 'unseen_work' END AS filler,
  concat_ws(' ',
    CASE reason
      WHEN 'uneven_load' THEN fill(localized($lang,
        'Rank {1} runs {3} kernels a step where rank {2} runs {4}.', '卡 {1} 每步运行 {3} 个算子，卡 {2} 为 {4} 个。'),
        c.rank, peer, CAST(round(own_calls) AS BIGINT), CAST(round(peer_calls) AS BIGINT))
      WHEN 'degraded_hardware' THEN fill(localized($lang,
        'The same kernels take {3} times as long on rank {1} as on rank {2}.', '相同的算子在卡 {1} 上的耗时是卡 {2} 的 {3} 倍。'),
        c.rank, peer, round(slowdown, 2))
      WHEN 'dynamic_shape' THEN fill(localized($lang,
        'Rank {1} runs other shapes than rank {2}, which add {3} ms.', '卡 {1} 的算子 shape 与卡 {2} 不同，多耗时 {3} ms。'),
        c.rank, peer, ms(other_shapes_us))
      WHEN 'undetermined' THEN CASE WHEN only_valued_differ AND c.extra_us >= 0.3 * excess_us THEN fill(localized($lang,
        'Only attention or expert kernels take longer on rank {1} than on rank {2}, and their shapes do not show how much work they had.',
        '卡 {1} 只有注意力或专家类算子比卡 {2} 慢，而这类算子的计算量无法从 shape 看出。'), c.rank, peer)
        WHEN c.extra_us >= 0.3 * excess_us THEN fill(localized($lang,
        'Rank {1} makes about as many calls as rank {2}, but they take longer; no shapes were recorded to tell larger work from a slower card.',
        '卡 {1} 与卡 {2} 的调用次数相近，但单次更慢；未采集 shape，无法区分是计算量更大还是卡变慢。'), c.rank, peer)
        ELSE localized($lang, 'The op files do not explain the difference.', '算子文件无法解释该差异。') END
    END,
    CASE WHEN is_throttled THEN fill(localized($lang,
      'Its cores drop to {1} MHz, against {2} MHz.', '其核心频率降至 {1} MHz，对照卡为 {2} MHz。'),
      CAST(lowest_mhz AS BIGINT), CAST(peer_mhz AS BIGINT)) END,
    CASE WHEN reason IN ('dynamic_shape', 'stage_imbalance') AND d.extra_us >= 0.5 * c.extra_us THEN fill(localized($lang,
      'Kernels with a dimension of {1} explain {2}% of the gap between ranks {3} and {4}.',
      '含维度 {1} 的算子解释了卡 {3} 与卡 {4} 之间 {2}% 的差距。'),
      d.dimension, CAST(round(100 * least(d.extra_us / c.extra_us, 1)) AS BIGINT), c.rank, peer) END,
    CASE WHEN c.extra_us >= 0.3 * excess_us THEN fill(localized($lang,
      '{1} differs most, by {2} ms.', '差异最大的是 {1}，多 {2} ms。'), top_op, ms(top_us)) END
  ) AS detail
FROM classified c LEFT JOIN _telling_dimensions d ON d.scope = c.scope AND d.rank = c.rank
