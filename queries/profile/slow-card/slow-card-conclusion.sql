-- The verdict on the cards, then a sentence on each other finding.
--
-- @column text TEXT One sentence or two.
WITH found AS (
  SELECT * FROM _findings(fix => NULL)
),
compared AS (
  SELECT count(DISTINCT rank) FILTER (WHERE peers > 1) AS compared_ranks FROM _compared_steps
),
blamed AS (
  SELECT count(*) FILTER (WHERE scope IN ('rank', 'link')) AS blames, count(*) FILTER (WHERE topic = 'more_steps') AS doubts FROM found
),
verdict AS (
  SELECT fill(CASE
    WHEN c.ranks = 0 THEN localized($lang, 'Cannot tell: no rank has a readable step trace.', '无法判断：没有可读的 step 耗时数据。')
    WHEN are_two THEN localized($lang,
      'Cannot tell: these look like two runs. Rank{4s} {4} ran {5} minutes after rank{6s} {6}, with another step time. Move each run into a folder of its own.',
      '无法判断：这像是两次运行。卡 {4} 比卡 {6} 晚 {5} 分钟，且 step 耗时不同。请将每次运行放入单独的目录。')
    WHEN compared_ranks = 0 THEN localized($lang,
      'Cannot tell whether a card is slow: no captured rank has a peer in its pipeline stage.',
      '无法判断是否有慢卡：已采集的卡在各自的流水线 stage 中没有可对比的卡。')
    WHEN doubts > 0 THEN localized($lang,
      'Cannot tell whether a card is slow: some ranks are the slowest more often than others, but in too few steps.',
      '无法判断是否有慢卡：有的卡比其他卡更常成为最慢的卡，但 step 数太少。')
    WHEN compared_ranks < listed_ranks THEN localized($lang,
      'No slow card among the {3} ranks of {2} that could be compared; another may still be slow.',
      '{2} 张卡中可对比的 {3} 张里没有慢卡；其余的卡仍可能是慢卡。')
    WHEN c.ranks < job_ranks THEN localized($lang,
      'No slow card among the {1} captured ranks of {2}; a rank outside the capture may still be late.',
      '{2} 张卡中已采集的 {1} 张里没有慢卡；未采集的卡仍可能是慢卡。')
    WHEN NOT size_is_known THEN localized($lang,
      'No slow card among the {1} captured ranks. If the job had more, a rank outside the capture may be the late one.',
      '已采集的 {1} 张卡中没有慢卡。若任务还有其他卡，慢卡可能在未采集的卡中。')
    WHEN moves > 0 THEN localized($lang, 'No slow card: none of the {1} ranks stays behind its peers.', '没有慢卡：{1} 张卡中没有持续落后的卡。')
    ELSE localized($lang, 'No slow card: each of the {1} ranks keeps up with its peers.', '没有慢卡：{1} 张卡均与同类卡相当。')
  END, c.ranks, job_ranks, compared_ranks, later, CAST(apart_minutes AS BIGINT), earlier) AS text
  FROM _capture c CROSS JOIN compared CROSS JOIN blamed CROSS JOIN (SELECT count(*) AS moves FROM _moving) LEFT JOIN _runs ON true
  WHERE blames = 0
),
sentences AS (
  SELECT CASE WHEN scope IN ('rank', 'link') THEN 1 ELSE 2 END AS part, f.place, concat(
    fill(CASE
      WHEN reason = 'not_captured' AND cardinality(ranks) = 0 THEN localized($lang,
        'A rank outside the capture is late; the captured ranks wait for it', '有未采集的卡迟到，已采集的卡都在等它')
      WHEN reason = 'not_captured' THEN localized($lang,
        'Rank {1}, which was not captured, is late; the captured ranks wait for it', '未采集的卡 {1} 迟到，已采集的卡都在等它')
      WHEN topic = 'maybe_stage' THEN localized($lang,
        'Ranks {1} are a heavier pipeline stage, or slow cards: {2}', '卡 {1} 是较重的流水线 stage，或是慢卡：{2}')
      WHEN scope = 'rank' AND cardinality(f.steps) = 1 AND least(t.steps, h.steps) > 1 THEN localized($lang,
        'Rank{1s} {1} held the job up once, in step {4}: {2}', '卡 {1} 在第 {4} 步拖慢了任务一次：{2}')
      WHEN scope = 'rank' AND cardinality(ranks) = 1 THEN localized($lang, 'Rank {1} is a slow card: {2}', '卡 {1} 是慢卡：{2}')
      WHEN scope = 'rank' THEN localized($lang, 'Ranks {1} are slow cards, rank {3} the worst: {2}', '卡 {1} 是慢卡，其中卡 {3} 最慢：{2}')
      WHEN scope = 'link' AND cardinality(ranks) = 1 THEN localized($lang, 'The links of rank {1} are slow: {2}', '卡 {1} 的链路变慢：{2}')
      WHEN scope = 'link' THEN localized($lang, 'Communication between ranks {1} is slow: {2}', '卡 {1} 之间的通信变慢：{2}')
      WHEN topic = 'stage_stall' THEN localized($lang, 'The stage of ranks {1} waits for its hosts', '卡 {1} 所在的 stage 在等待 Host')
      WHEN topic = 'uneven_experts' THEN localized($lang,
        'The ranks wait for each other in turn within each step, as with unevenly loaded experts', '各卡在每步之内轮流互相等待，类似专家负载不均')
      WHEN topic = 'more_steps' THEN localized($lang, 'Some steps have a slow rank, not always the same: {2}', '部分 step 有慢卡，但不总是同一张：{2}')
      WHEN scope = 'stage' THEN localized($lang,
        'The pipeline is uneven: the stage of ranks {1} has more to compute', '流水线不均衡：卡 {1} 所在的 stage 计算量更大')
      WHEN topic = 'shared_stall' THEN localized($lang,
        'All ranks stall in step{4s} {4}, as at a warm-up or a checkpoint', '所有卡都在第 {4} 步停顿，类似预热或保存检查点')
      WHEN topic = 'host_bound' THEN localized($lang, 'The whole cluster is host-bound', '整个集群受限于 Host 下发')
      WHEN cause = 'slow_link' THEN localized($lang, 'All links are slow alike: {2}', '所有链路普遍偏慢：{2}')
      ELSE localized($lang, 'A different rank is slow in each step: {2}', '每步的慢卡都不同：{2}')
    END, rank_list(ranks),
    CASE reason
      WHEN 'slow_launch' THEN localized($lang, 'the host launches kernels slowly', 'Host 下发算子慢')
      WHEN 'extra_sync' THEN localized($lang, 'the host syncs with the card too often', 'Host 同步次数过多')
      WHEN 'host_gaps' THEN localized($lang, 'the host stalls between launches', 'Host 在下发之间停顿')
      WHEN 'uneven_load' THEN localized($lang, 'more kernels to run than on its peers', '算子数量多于同类卡')
      WHEN 'dynamic_shape' THEN localized($lang, 'larger shapes than on its peers', 'shape 大于同类卡')
      WHEN 'degraded_hardware' THEN localized($lang, 'the same kernels run slower', '相同的算子运行更慢')
      WHEN 'small_packets' THEN localized($lang, 'the packets are too small', '通信包过小')
      WHEN 'unaligned' THEN localized($lang, 'the packets are not aligned', '通信包未对齐')
      WHEN 'degraded_link' THEN localized($lang, 'bandwidth is far below that of like links', '带宽远低于同类链路')
      ELSE CASE cause WHEN 'compute' THEN localized($lang, 'compute takes longer', '计算耗时更长')
        ELSE localized($lang, 'the host keeps the card waiting', 'Host 下发不及时，卡在空等') END
    END, worst, rank_list(f.steps)),
    fill(CASE WHEN topic = 'shared_stall' THEN localized($lang, '. It adds {2} ms to the mean step; confidence is {5}.', '。平均每步因此增加 {2} ms，置信度{5}。')
      ELSE localized($lang, '. It costs {1}{2} ms of the {3} ms step ({4}%); confidence is {5}.', '。每步 {3} ms 中损失{1} {2} ms（{4}%），置信度{5}。') END,
      CASE WHEN topic IN ('host_bound', 'stage_stall') THEN localized($lang, 'up to ', '至多') ELSE '' END,
      ms(lost_us), ms(step_us), CAST(round(100 * lost_us / step_us) AS BIGINT),
      localized($lang, confidence, CASE confidence WHEN 'high' THEN '高' WHEN 'medium' THEN '中' ELSE '低' END))) AS text
  FROM _step_time t CROSS JOIN found f LEFT JOIN _healthy_ranks h ON h.rank = f.worst
)
SELECT text FROM (SELECT 0 AS part, 0 AS place, text FROM verdict UNION ALL SELECT * FROM sentences) ORDER BY part, place
