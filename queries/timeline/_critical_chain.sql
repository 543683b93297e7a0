-- The critical path, before it is joined to the host's code.
--
-- @columns step BIGINT, iteration BIGINT, position BIGINT, rank BIGINT, kind TEXT, name TEXT, start_ns BIGINT, duration_us DOUBLE,
--   task_start_ns BIGINT
SELECT s.step AS step, s.iteration AS iteration, s.position AS position, s.rank AS rank, s.kind AS kind, s.name AS name, s.start_ns AS start_ns,
  s.duration_us AS duration_us, s.task_start_ns AS task_start_ns
FROM (SELECT unnest(critical_chain(track)) AS s FROM _model)
