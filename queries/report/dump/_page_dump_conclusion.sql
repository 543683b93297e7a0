-- A sentence on each of the first origins, or on what was searched, and one on any difference from the baseline.
WITH origins AS (
  SELECT *, row_number() OVER (ORDER BY step, cause = 'peer not dumped', cardinality(ranks_reached) DESC, rank, node) AS place FROM nan_origin
),
searched AS (
  SELECT count(DISTINCT rank) AS ranks, count(DISTINCT step) AS steps FROM _dump_files
),
sentences AS (
  SELECT place, fill(CASE cause
    WHEN 'computed' THEN localized($lang,
      'Rank {1} made {2} from sound inputs in step {3}, in {4}. It reached ranks {5}.',
      '卡 {1} 在 step {3} 的 {4} 中由正常输入算出了 {2}，波及卡 {5}。')
    WHEN 'communication' THEN localized($lang,
      'Rank {1} received {2} in step {3}, in {4}, although finite data was sent. It reached ranks {5}.',
      '卡 {1} 在 step {3} 的 {4} 中收到了 {2}，而发送的数据是正常的，波及卡 {5}。')
    WHEN 'peer not dumped' THEN localized($lang,
      'Rank {1} had {2} in step {3}, in {4}, but a rank that was not dumped may have sent it, so the origin is not known. It reached ranks {5}.',
      '卡 {1} 在 step {3} 的 {4} 中出现 {2}，但它可能来自未被 dump 的卡，因此源头未知；波及卡 {5}。')
    ELSE localized($lang,
      'Rank {1} first had {2} in step {3}, in {4}, from something that was not dumped. It reached ranks {5}.',
      '卡 {1} 在 step {3} 的 {4} 中首次出现 {2}，其来源未被 dump，波及卡 {5}。')
    END, rank, replace("value", 'nan', 'NaN'), step, node, rank_list(ranks_reached)) AS text
  FROM origins
  WHERE place <= 3
  UNION ALL
  SELECT 4, CASE
    WHEN ranks = 0 THEN localized($lang, 'Cannot tell: no dump has a readable record.', '无法判断：没有可读的 dump 记录。')
    WHEN found = 0 THEN fill(localized($lang,
      'No origin of a NaN or an infinity in what was dumped (ranks: {1}; steps: {2}).', '已 dump 的 {1} 张卡、{2} 个 step 中没有发现 NaN 或 Inf 的源头。'), ranks, steps)
    WHEN found > 3 THEN fill(localized($lang, 'There are {1} independent origins in all.', '共有 {1} 个相互独立的源头。'), found)
  END
  FROM searched CROSS JOIN (SELECT count(*) AS found FROM origins)
  UNION ALL
  SELECT 5, fill(CASE cause
    WHEN 'peer not dumped' THEN localized($lang,
      'The run differs from the baseline from step {1} on, at {2} on rank {3}, but a rank that was not dumped may have sent the difference.',
      '从 step {1} 起与基线出现差异，位于卡 {3} 的 {2}，但该差异可能来自未被 dump 的卡。')
    ELSE localized($lang,
      'The run differs from the baseline from step {1} on, at {2} on rank {3}. Independent origins: {4}.',
      '从 step {1} 起与基线出现差异，位于卡 {3} 的 {2}；相互独立的源头共 {4} 个。')
    END, step, node, rank, origins)
  FROM _page_first_drift
  WHERE origins > 0
)
SELECT text FROM sentences WHERE text IS NOT NULL ORDER BY place = 4, place
