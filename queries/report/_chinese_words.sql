-- Under `--lang zh`, what a report's tables call their columns (where `value` is NULL) and their fixed values.
-- JSON, CSV and Parquet never use it, and the values of `cause` and `reason` stay as they are everywhere.
SELECT * FROM (VALUES
  ('scope', NULL, '范围'), ('scope', 'rank', '卡'), ('scope', 'link', '链路'), ('scope', 'cluster', '集群'),
  ('ranks', NULL, '卡号'), ('rank', NULL, '卡号'), ('cause', NULL, '类别'), ('reason', NULL, '原因'), ('culprit', NULL, '主要来源'),
  ('lost_ms_per_step', NULL, '每步损失(ms)'),
  ('confidence', NULL, '置信度'), ('confidence', 'high', '高'), ('confidence', 'medium', '中'), ('confidence', 'low', '低'),
  ('figure', NULL, '指标'), ('figure', 'computing', '计算'), ('figure', 'communication', '通信'), ('figure', 'host', 'Host'),
  ('min_ms', NULL, '最小(ms)'), ('max_ms', NULL, '最大(ms)'), ('slowest_rank', NULL, '最慢卡'), ('slowest_ms', NULL, '最慢卡(ms)'),
  ('reference_rank', NULL, '参照卡'), ('reference_ms', NULL, '参照卡(ms)'), ('reference_calls', NULL, '参照卡次数'),
  ('kind', NULL, '类型'), ('kind', 'op', '算子'), ('kind', 'api', 'API'), ('kind', 'link', '链路'),
  ('name', NULL, '名称'), ('ms', NULL, '耗时(ms)'), ('calls', NULL, '次数'),
  -- Steps and waits
  ('steps', NULL, '步数'), ('step_ms', NULL, '每步(ms)'), ('computing_ms', NULL, '计算(ms)'), ('communication_ms', NULL, '通信(ms)'),
  ('free_ms', NULL, '空闲(ms)'), ('preparing_ms', NULL, '准备(ms)'), ('computing_excess_ms', NULL, '计算超出(ms)'),
  ('host_excess_ms', NULL, 'Host 超出(ms)'), ('excess_percent', NULL, '超出量占每步(%)'), ('group_id', NULL, '通信域'), ('role', NULL, '用途'),
  ('late_rank', NULL, '迟到的卡'), ('origin_rank', NULL, '源头卡'), ('waiting_rank', NULL, '等待的卡'), ('waiting_ranks', NULL, '等待的卡'),
  ('wait_ms', NULL, '等待(ms)'), ('wait_ms_per_step', NULL, '每步等待(ms)'), ('is_captured', NULL, '已采集'),
  -- Links
  ('peer', NULL, '对端'), ('transport', NULL, '传输方式'), ('mb', NULL, '数据量(MB)'), ('gb_s', NULL, '带宽(GB/s)'),
  ('peer_gb_s', NULL, '同类带宽(GB/s)'), ('slower_percent', NULL, '低于同类(%)'), ('excess_ms_per_step', NULL, '每步超出(ms)'),
  ('retransmissions', NULL, '重传次数'), ('is_slow', NULL, '慢链路'),
  -- Differences
  ('op_type', NULL, '算子类型'), ('api_name', NULL, 'API'), ('slow_total_time_us', NULL, '较慢卡总耗时(µs)'), ('slow_count', NULL, '较慢卡次数'),
  ('fast_total_time_us', NULL, '较快卡总耗时(µs)'), ('fast_count', NULL, '较快卡次数'), ('diff_total_time_us', NULL, '总耗时差(µs)'),
  ('total_time_ratio_slow_vs_fast', NULL, '总耗时比'), ('slow_avg_time_us', NULL, '较慢卡平均(µs)'), ('fast_avg_time_us', NULL, '较快卡平均(µs)'),
  ('avg_time_diff_us', NULL, '平均耗时差(µs)'), ('baseline_ms', NULL, '基线(ms)'), ('diff_ms', NULL, '差值(ms)'), ('ratio', NULL, '比值'),
  ('count', NULL, '数量'), ('baseline_count', NULL, '基线数量'), ('most_changed_rank', NULL, '变化最大的卡'), ('most_changed_ms', NULL, '其变化(ms)'),
  -- Dumps
  ('node', NULL, '节点'), ('module', NULL, '模块'), ('value', NULL, '异常值'), ('source', NULL, '来源'), ('ranks_reached', NULL, '波及的卡'),
  ('from_rank', NULL, '来源卡'), ('from_node', NULL, '来源节点'), ('hop', NULL, '跳数'), ('ranks_here', NULL, '此处卡数'), ('via', NULL, '途径'),
  ('via', 'origin', '源头'), ('via', 'communication', '通信'), ('via', 'earlier step', '之前的 step'), ('via', 'unrecorded', '未记录'),
  ('input_error', NULL, '输入误差'), ('output_error', NULL, '输出误差'), ('missing_ranks', NULL, '缺失的卡'), ('peer_calls', NULL, '对端次数'),
  -- Experts
  ('policy', NULL, '策略'), ('same_gpu_percent', NULL, '同 GPU(%)'), ('same_node_percent', NULL, '同节点(%)'), ('cross_node_percent', NULL, '跨节点(%)'),
  ('imbalance_mean', NULL, '平均不均衡度'), ('imbalance_worst', NULL, '最差不均衡度'), ('imbalance', NULL, '不均衡度'),
  ('source_gpu', NULL, '源 GPU'), ('target_gpu', NULL, '目的 GPU'), ('tokens', NULL, 'token 数'), ('token_percent', NULL, '占全部 token(%)'),
  ('layer', NULL, '层'), ('gpu', NULL, 'GPU'), ('logical_expert', NULL, '专家'), ('expert_share', NULL, '该专家占比'), ('replicas', NULL, '副本数'),
  ('severity', NULL, '级别'), ('detail', NULL, '说明')
) AS words(column_name, value, chinese)
