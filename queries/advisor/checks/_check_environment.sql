-- Settings that make every launch wait, or log. They may cost all of the card's waiting.
--
-- @into _opportunities
SELECT 'environment' AS kind, concat(name, '=', value) AS culprit, s.rank, host_us AS us, 1 AS doubts,
  say('opportunity.environment', rank => s.rank, name, value, host_us) AS evidence, say('remedy.environment', name) AS remedy
FROM _sample_settings s JOIN _samples b ON b.rank = s.rank
WHERE concat(name, '=', value) IN ('ASCEND_LAUNCH_BLOCKING=1', 'TASK_QUEUE_ENABLE=0', 'ASCEND_GLOBAL_LOG_LEVEL=0', 'ASCEND_GLOBAL_LOG_LEVEL=1',
  'ASCEND_SLOG_PRINT_TO_STDOUT=1', 'ACLNN_CACHE_LIMIT=0', 'PYTORCH_NO_NPU_MEMORY_CACHING=1')
