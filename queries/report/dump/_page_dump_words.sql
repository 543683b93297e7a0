-- The title and caption of each figure on dumps, and what to say if it has no data.
SELECT 'nan-spread' AS figure, localized($lang, 'How it spread', '传播路径') AS title,
  localized($lang,
    'Each dot is the first call of a rank that had the value in that step, with a line from where it came. A long spread is drawn from its start.',
    '每个点是该卡在该 step 中最早出现异常值的调用。连线表示其来源。传播过长时只画出开头部分。') AS caption,
  localized($lang, 'No NaN or infinity was found to follow.', '没有可追踪的 NaN 或 Inf。') AS why_empty
UNION ALL
SELECT 'drift', localized($lang, 'Where the runs part', '与基线的首个差异'),
  localized($lang, 'The earliest calls whose results differ from the baseline''s by their own doing.', '最早因自身原因与基线结果不同的调用。'),
  localized($lang,
    'No origin of a difference among the calls that both runs have. The notes say what was compared.',
    '两次运行共有的调用中没有发现差异的源头。对比范围见“提示”。')
UNION ALL
SELECT 'unmatched', localized($lang, 'Unanswered calls', '未配对的通信'),
  localized($lang, 'To find a hang, look at the first row of the last step.', '排查卡死时，请看最后一个 step 的第一行。'),
  CASE WHEN count(*) = 0 THEN localized($lang, 'Not checked: no communication call was dumped.', '未检查：没有 dump 到通信调用。')
    ELSE localized($lang, 'Every communication call has its partner.', '所有通信调用均已配对。') END
FROM _dump_calls
