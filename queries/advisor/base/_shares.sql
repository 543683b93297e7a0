-- The kernels and calls of the ranks that are looked into, per step.
--
-- @columns rank BIGINT, phase TEXT, is_call BOOLEAN, name TEXT, detail TEXT, is_cube BOOLEAN, calls DOUBLE, total_us DOUBLE,
--   exposed_us DOUBLE
SELECT m.rank, s.phase AS phase, s.is_call AS is_call, s.name AS name, nullif(s.detail, '') AS detail, s.is_cube AS is_cube,
  s.calls / CAST(steps AS DOUBLE) AS calls, s.total_us / steps AS total_us, s.exposed_us / steps AS exposed_us
FROM (SELECT rank, unnest(shares_of(track)) AS s FROM _model WHERE rank IN (SELECT rank FROM _samples)) m JOIN _samples b ON b.rank = m.rank
