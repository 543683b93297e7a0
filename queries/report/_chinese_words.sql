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
  ('name', NULL, '名称'), ('ms', NULL, '耗时(ms)'), ('calls', NULL, '次数')
) AS words(column_name, value, chinese)
