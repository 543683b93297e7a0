-- Where each iteration's time goes. Its parts add up to it.
--
-- @column rank        BIGINT  Global rank.
-- @column iteration   BIGINT  As in `iterations`; NULL for `no_work`, which belongs to none.
-- @column part        TEXT    `compute`, `transfer`, `peer_wait`, `pipeline_wait`, `host`, or `no_work` between requests.
-- @column duration_us DOUBLE  Its time.
-- @column is_coarse   BOOLEAN It comes from the step's summary, since the rank's kernels are not on record.
WITH parts(place, part) AS (VALUES (1, 'compute'), (2, 'transfer'), (3, 'peer_wait'), (4, 'pipeline_wait'), (5, 'host'))
SELECT rank, iteration, part, round(duration_us, 3) AS duration_us, is_coarse
FROM (
  SELECT rank, iteration, place, part, [compute_us, transfer_us, peer_wait_us, pipeline_wait_us, host_us][place] AS duration_us, is_coarse
  FROM _budgets CROSS JOIN parts
  UNION ALL
  SELECT rank, NULL, 6, 'no_work', sum(no_work_us), false FROM _budgets WHERE no_work_us > 0 GROUP BY rank
)
ORDER BY rank, iteration, place
