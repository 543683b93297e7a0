-- The title and caption of each figure on a profile, and what to say if it has no data.
--
-- @columns figure TEXT, title TEXT, caption TEXT, why_empty TEXT
WITH facts AS (
  SELECT c.ranks_with_calls, c.has_links, ops.slow AS op_slow, ops.fast AS op_fast, apis.slow AS api_slow, apis.fast AS api_fast,
    CASE WHEN width > 1 THEN fill(localized($lang,
      ' Each column stands for up to {1} ranks and shows the worst of them.', '每列代表至多 {1} 张卡，显示其中最差的一张。'), width) END AS binned,
    localized($lang, 'No rank has readable step times.', '没有可读的 step 耗时数据。') AS no_steps,
    localized($lang, 'There are no two ranks to compare.', '没有两张可供对比的卡。') AS no_pair
  FROM _capture c
  CROSS JOIN (SELECT max(width) AS width FROM _page_rank_bins)
  CROSS JOIN (SELECT max(slow) AS slow, max(fast) AS fast FROM _diff_sides(cause => 'compute')) ops
  CROSS JOIN (SELECT max(slow) AS slow, max(fast) AS fast FROM _diff_sides(cause => 'host_dispatch')) apis
)
SELECT figure, localized($lang, english, chinese) AS title,
  CASE figure
    WHEN 'step-parts' THEN concat(localized($lang,
      'Mean milliseconds a step. Waiting is booked as communication, so a slow card has the most below the grey, and the least grey.',
      '每步平均毫秒数。等待计入通信，因此慢卡灰色以下的部分最高，灰色部分最少。'), binned)
    WHEN 'step-excess' THEN concat(localized($lang,
      'A rank''s own work above its stage''s reference. A dark column is a slow card; scattered dark cells are slowness that moves.',
      '各卡自身耗时超出同 stage 参照值的部分。整列深色是固定慢卡；零散的深色格表示慢卡随机出现。'), binned)
    WHEN 'waits' THEN concat(localized($lang,
      'Each wait is followed back to the rank whose own work began it; the rows are the ranks that cause the most. Some waiting between stages is by design.',
      '每次等待都追溯到因自身原因迟到的卡，各行是造成等待最多的卡。流水线 stage 之间的部分等待属于正常现象。'), binned)
    WHEN 'links' THEN localized($lang,
      'Colour is how much slower a link is than those of its transport and message size; numbers are GB/s. Where links share a cell, it shows the worst.',
      '颜色表示比同类链路（相同传输方式与消息大小）慢多少，数字为 GB/s。多条链路共用一格时显示最差的一条。')
    WHEN 'ops' THEN fill(localized($lang,
      'Total compute time on rank {1} (slow) and rank {2} (fast). Unequal counts mean an uneven load; equal counts, other shapes or a slower card.',
      '卡 {1}（较慢）与卡 {2}（较快）的计算总耗时。次数不同说明负载不均；次数相同则是 shape 不同或卡变慢。'), op_slow, op_fast)
    WHEN 'apis' THEN fill(localized($lang,
      'Total host time on rank {1} (slow) and rank {2} (fast). Calls nest, so do not add them up. A sync that merely waits is no cause.',
      '卡 {1}（较慢）与卡 {2}（较快）的 Host 总耗时。调用存在嵌套，不能相加；仅在等待的同步调用不是原因。'), api_slow, api_fast)
    WHEN 'baseline' THEN localized($lang, 'Milliseconds a step, as a mean over the ranks that both runs have.', '每步毫秒数，取两次运行共有的卡的平均值。')
  END AS caption,
  CASE
    WHEN figure IN ('step-parts', 'step-excess') THEN no_steps
    WHEN figure = 'waits' AND ranks_with_calls = 0 THEN localized($lang,
      'Not checked: the capture has no communication calls.', '未检查：采集数据中没有通信调用记录。')
    WHEN figure = 'waits' THEN localized($lang,
      'No wait could be traced to another rank: that needs step times, and the same call on two captured ranks.',
      '没有可追溯到其他卡的等待：这需要 step 耗时，且同一次通信出现在两张已采集的卡上。')
    WHEN figure = 'links' AND has_links THEN localized($lang,
      'Not checked: no link carried messages large enough to judge it by.', '未检查：各链路上的消息都太小，无法据此判断带宽。')
    WHEN figure = 'links' THEN localized($lang,
      'Not checked: there is no link data, which needs Level1 or above.', '未检查：没有链路数据（需要 Level1 及以上）。')
    WHEN figure = 'baseline' THEN localized($lang, 'The two runs have no rank in common.', '两次运行没有共同的卡。')
    WHEN op_slow IS NULL OR op_fast IS NULL THEN no_pair
    WHEN figure = 'ops' THEN fill(localized($lang,
      'Not checked: rank {1} or {2} has no op statistics.', '未检查：卡 {1} 或卡 {2} 没有算子统计数据。'), op_slow, op_fast)
    ELSE fill(localized($lang,
      'Not checked: rank {1} or {2} has no API statistics, which need Level1 or above.',
      '未检查：卡 {1} 或卡 {2} 没有 API 统计数据（需要 Level1 及以上）。'), api_slow, api_fast)
  END AS why_empty
FROM facts CROSS JOIN (VALUES
  ('step-parts', 'Where the step goes', '每步耗时构成'),
  ('step-excess', 'Rank by step', '各卡各步超出量'),
  ('waits', 'Who waited for whom', '谁在等谁'),
  ('links', 'Links', '链路矩阵'),
  ('ops', 'Op differences', '算子差异'),
  ('apis', 'API differences', 'API 差异'),
  ('baseline', 'Against the baseline', '与基线对比')
) AS figures(figure, english, chinese)
