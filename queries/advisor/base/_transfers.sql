-- Each sampled rank's transfers per step, by role and kind. `exposed_us` adds up to its budget.
--
-- @columns rank BIGINT, role TEXT, kind TEXT, calls DOUBLE, total_us DOUBLE, is_coarse BOOLEAN, exposed_us DOUBLE
WITH kinds AS (
  SELECT s.rank, coalesce(role, 'unnamed') AS role, name AS kind, sum(s.calls) AS calls, sum(total_us) AS total_us, sum(exposed_us) AS exposed_us
  FROM _shares s LEFT JOIN _call_roles r ON r.rank = s.rank AND r.kind = s.name AND coalesce(r.group_id, '') = coalesce(s.detail, '')
  WHERE is_call AND s.rank IN (SELECT rank FROM _capture CROSS JOIN _samples WHERE calls_are_whole OR NOT is_coarse)
  GROUP BY 1, 2, 3
)
SELECT k.rank, role, kind, calls, total_us, is_coarse, exposed_us * transfer_us / nullif(sum(exposed_us) OVER (PARTITION BY k.rank), 0) AS exposed_us
FROM kinds k JOIN _samples b ON b.rank = k.rank
