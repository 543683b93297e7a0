-- One row on what a run recorded.
--
-- @columns ranks BIGINT, job_ranks BIGINT, has_links BOOLEAN, is_partial BOOLEAN, level BIGINT, is_traced BOOLEAN, chip TEXT,
--   has_shapes BOOLEAN, is_pytorch BOOLEAN, are_two BOOLEAN
SELECT ranks, CASE WHEN size_is_known THEN job_ranks END AS job_ranks, has_links, ranks < job_ranks AS is_partial, level, is_traced, chip, has_shapes, ranks > 0 AND is_pytorch AS is_pytorch, are_two
FROM _capture
CROSS JOIN (SELECT min(level) AS level, max(chip) AS chip FROM _ranks) CROSS JOIN (SELECT count(*) > 0 AS are_two FROM _runs WHERE are_two)
CROSS JOIN (
  SELECT coalesce(bool_or(name IN ('with_stack', 'with_modules') AND value = 'true'), false) AS is_traced,
    coalesce(bool_or(name IN ('schemaVersion', 'baseTimeNanoseconds')), false) AS is_pytorch
  FROM _sample_settings)
CROSS JOIN (SELECT count(shapes) > 0 AS has_shapes FROM _run_kernels)
