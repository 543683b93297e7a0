-- What the capture does not allow to be checked, and why.
--
-- @column text TEXT One limit of this report.
WITH stepped AS (
  SELECT rank, bool_or(is_cut) AS is_cut, count(*) AS steps FROM _staged_steps GROUP BY rank
),
compared AS (
  SELECT rank, max(peers) AS peers, avg(peer_computing_us - computing_us) AS lead_us FROM _compared_steps GROUP BY rank
),
called AS (
  SELECT rank, count(link_bytes) > 0 AS has_links FROM _call_totals GROUP BY rank
),
each_rank AS (
  SELECT r.rank, r.source, s.is_cut, s.steps, c.has_links, p.peers, s.steps < job.steps AS lacks_steps,
    p.lead_us >= 3 * min_cost_us AS is_ahead
  FROM _capture job CROSS JOIN _step_time CROSS JOIN _ranks r
  LEFT JOIN stepped s ON s.rank = r.rank
  LEFT JOIN compared p ON p.rank = r.rank
  LEFT JOIN called c ON c.rank = r.rank
),
lists AS (
  SELECT rank_list(array_agg(rank) FILTER (WHERE source = 'unparsed')) AS unparsed,
    rank_list(array_agg(rank) FILTER (WHERE source <> 'unparsed' AND steps IS NULL)) AS stepless,
    rank_list(array_agg(rank) FILTER (WHERE is_cut)) AS cut,
    rank_list(array_agg(rank) FILTER (WHERE peers = 1)) AS alone,
    rank_list(array_agg(rank) FILTER (WHERE lacks_steps)) AS partial,
    rank_list(array_agg(rank) FILTER (WHERE is_ahead)) AS ahead,
    rank_list(array_agg(rank) FILTER (WHERE steps IS NOT NULL AND NOT coalesce(has_links, false))) AS linkless
  FROM each_rank
),
unexplained AS (
  SELECT rank_list(array_agg(c.rank)) AS unexplained, count(*) AS unexplained_ranks, count(d.rank) AS opened_ranks
  FROM _slow_cards c LEFT JOIN _drilled_ranks d ON d.rank = c.rank AND d.cause = c.cause
  WHERE detail IS NULL
),
cheap AS (
  SELECT rank_list(array_agg(c.rank)) AS cheap, max(c.excess_us) AS cheap_us
  FROM _step_time CROSS JOIN _slow_cards c JOIN _prices(fix => NULL) p ON p.fix = c.fix
  WHERE p.lost_us < min_cost_us
),
facts AS (
  SELECT * FROM _capture CROSS JOIN lists CROSS JOIN unexplained CROSS JOIN cheap
  CROSS JOIN (SELECT count(*) AS damaged, rank_list(array_agg(rank)) AS damaged_ranks FROM (SELECT DISTINCT rank, file FROM input_problems))
  CROSS JOIN (SELECT array_to_string(array_sort(array_agg(op_type)), ', ') AS fused FROM _fused_ops)
  CROSS JOIN (SELECT bool_or(is_guessed) AS is_guessed FROM _stages)
  CROSS JOIN (SELECT count(*) > 0 AS has_plain_price FROM _prices(fix => NULL) WHERE NOT is_replayed)
  CROSS JOIN (SELECT max(duration_us - wait_us) AS longest_us FROM _calls WHERE NOT is_p2p)
  CROSS JOIN (SELECT count(*) > 0 AS work_moves FROM _moving WHERE cause = 'compute')
  CROSS JOIN (SELECT count(*) > 0 AS has_totals FROM (SELECT rank FROM _drilled_apis UNION ALL SELECT rank FROM _drilled_ops WHERE step IS NULL))
  LEFT JOIN _runs ON true
),
limits AS (
  SELECT place, CASE place
    WHEN 1 THEN CASE WHEN damaged > 0 THEN fill(localized($lang,
      'Unreadable input was left out on rank{2s} {2}. Standard error names the files, {1} in all.',
      '已跳过无法读取的输入（{1} 个文件；卡 {2}），标准错误中列出了各文件。'), damaged, nullif(damaged_ranks, '')) END
    WHEN 2 THEN CASE WHEN unparsed <> '' THEN fill(localized($lang,
      'Rank{1s} {1}: the profiler''s output is empty. Run its parse step (torch_npu.profiler.profiler.analyse) on that folder.',
      '卡 {1}：Profiler 输出为空，请对该目录执行解析（torch_npu.profiler.profiler.analyse）。'), unparsed) END
    WHEN 3 THEN CASE WHEN stepless <> '' THEN fill(localized($lang,
      'Rank{1s} {1}: no step times to judge by.', '卡 {1}：没有 step 耗时，未参与判断。'), stepless) END
    WHEN 4 THEN CASE WHEN cut <> '' THEN fill(localized($lang,
      'Rank{1s} {1}: a step is shorter than on its peers, as if cut off, and was left out.',
      '卡 {1}：有 step 短于同类卡，疑似被截断，已排除。'), cut) END
    WHEN 5 THEN CASE WHEN ranks < job_ranks THEN fill(localized($lang,
      'Only {1} of at least {2} ranks have data; a rank outside the capture may be the late one.',
      '至少 {2} 张卡中只有 {1} 张有数据；慢卡可能在未采集的卡中。'), ranks, job_ranks)
      WHEN NOT size_is_known THEN concat_ws(' ', localized($lang,
        'The files do not say how many ranks the job had; a rank outside the capture may be the late one.',
        '文件未记录任务的总卡数；慢卡可能在未采集的卡中。'),
        CASE WHEN longest_us IS NOT NULL THEN fill(localized($lang,
          'One collective took {1} ms or more on every captured member, and Level0 cannot tell its transfer from waiting.',
          '有一次集合通信在所有已采集的成员上都耗时至少 {1} ms，Level0 无法区分其中的传输与等待。'), ms(longest_us)) END) END
    WHEN 6 THEN CASE WHEN alone <> '' THEN fill(localized($lang,
      'Rank{1s} {1}: no peer in the same pipeline stage was captured in the same steps.',
      '卡 {1}：同一流水线 stage 中没有在相同 step 采集的卡可供对比。'), alone) END
    WHEN 7 THEN CASE WHEN is_guessed THEN localized($lang,
        'Pipeline stages are not in the metadata, and were inferred from what each rank runs.',
        '元数据中没有流水线 stage 信息，stage 是根据各卡运行的内容推断的。')
      WHEN NOT stages_are_given AND ranks_with_calls = 0 AND ranks > 1 THEN localized($lang,
        'Pipeline stages: there is no metadata and no call. Ranks that look alike were taken for peers.',
        '流水线 stage：没有元数据和通信记录，看起来相同的卡被视为同类。') END
    WHEN 8 THEN CASE WHEN NOT has_links THEN localized($lang,
        'Links: there is no link data, which needs Level1 or above.', '链路：没有链路数据（需要 Level1 及以上）。')
      WHEN linkless <> '' THEN fill(localized($lang, 'Links of rank{1s} {1}: there is no link data.', '卡 {1} 的链路：没有链路数据。'), linkless) END
    WHEN 9 THEN CASE WHEN unexplained <> '' THEN fill(localized($lang,
      'The ops and APIs of rank{1s} {1}: {2}.',
      '卡 {1} 的算子与 API：{2}。'), unexplained,
      CASE WHEN unexplained_ranks > opened_ranks THEN localized($lang, 'not opened; raise --max-suspects', '未读取，可调大 --max-suspects')
        ELSE localized($lang, 'the files are missing or cut short', '文件缺失或不完整') END) END
    WHEN 10 THEN CASE WHEN has_plain_price THEN localized($lang,
      'Costs are plain excesses, not replayed: that needs the calls of every rank.', '损失按超出量估算，未做回放：回放需要所有卡的通信记录。') END
    WHEN 11 THEN CASE WHEN cheap <> '' THEN fill(localized($lang,
      'Rank{1s} {1}: up to {2} ms a step slower than the reference, but the replay shows that the job hardly waits for that.',
      '卡 {1} 每步比同类卡慢至多 {2} ms，但回放显示任务几乎不需要等它。'), cheap, ms(cheap_us)) END
    WHEN 12 THEN CASE WHEN retries > 0 THEN fill(localized($lang,
      '{1} calls were retransmitted; `SELECT * FROM comm_ops WHERE retry` lists them.',
      '有 {1} 次通信发生重传，可用 `SELECT * FROM comm_ops WHERE retry` 查看。'), retries) END
    WHEN 13 THEN CASE WHEN fused <> '' THEN fill(localized($lang,
      'Compute inside {1}: these kernels also wait for peers, so they count as communication, which takes each rank''s kernel list.',
      '{1} 内部的计算：这类算子也会等待其他卡，因此计为通信（需要每张卡的算子明细）。'), fused) END
    WHEN 14 THEN CASE WHEN steps BETWEEN 1 AND 4 THEN fill(localized($lang,
      'Whether slowness stays with a rank or moves: that needs five steps, and the capture has {1}.',
      '慢卡是固定还是随机出现：需要至少 5 步，本次只有 {1} 步。'), steps) END
    WHEN 15 THEN CASE WHEN partial <> '' THEN fill(localized($lang,
      'Rank{1s} {1}: some of the {2} steps are missing, so only the others were judged.',
      '卡 {1}：{2} 步中缺少部分 step，仅根据其余 step 判断。'), partial, steps) END
    WHEN 16 THEN CASE WHEN ahead <> '' THEN fill(localized($lang,
      'Whether nearly all cards are slow: rank{1s} {1} computed for much less time than the others. `ascq run op-diff` shows if that was less work.',
      '是否几乎所有卡都变慢：卡 {1} 的计算耗时远少于其他卡，可用 `ascq run op-diff` 查看是否因为计算量更小。'), ahead) END
    WHEN 17 THEN CASE WHEN NOT are_two THEN fill(localized($lang,
      'Whether this is one run: the time stamps of rank{1s} {1} are {2} minutes after the others''. That was put down to their clocks.',
      '是否为同一次运行：卡 {1} 的时间戳比其他卡晚 {2} 分钟，已按时钟偏差处理。'), later, CAST(apart_minutes AS BIGINT)) END
    WHEN 18 THEN CASE WHEN work_moves THEN localized($lang,
      'Whether a card is a little slower than its peers: the work varies too much from step to step to show that.',
      '是否有卡略慢于同类卡：每步的计算量波动太大，无法看出。') END
    WHEN 19 THEN CASE WHEN $is_narrowed AND has_totals THEN localized($lang,
      'API and op totals are of the whole capture, not of --steps, so their figures for a step are too high.',
      'API 与算子汇总覆盖整个采集期间而非 --steps 所选的 step，因此其每步数值偏高。') END
  END AS text
  FROM facts CROSS JOIN (SELECT value AS place FROM generate_series(1, 19))
)
SELECT text FROM limits WHERE text IS NOT NULL ORDER BY place
