-- Compute time by op type on a slow rank against a fast one, largest difference first.
-- Unequal counts mean an uneven load; equal counts with a higher mean, other shapes or a slower card.
--
-- @param  slow BIGINT = NULL The slow rank; by default the one that `slow-card` would choose.
-- @param  fast BIGINT = NULL The rank to compare it with; by default a healthy peer.
-- @param  top  BIGINT = 20   How many rows.
-- @column op_type                       TEXT   The op type, from either rank.
-- @column slow_total_time_us            DOUBLE Its time on the slow rank, over the whole capture, or over `--steps` if kernels are on record.
-- @column slow_count                    BIGINT Its calls there.
-- @column fast_total_time_us            DOUBLE Its time on the fast rank, over as many steps.
-- @column fast_count                    BIGINT Its calls there.
-- @column diff_total_time_us            DOUBLE Slow minus fast.
-- @column total_time_ratio_slow_vs_fast DOUBLE Slow over fast; NULL if the fast rank does not run it.
-- @column slow_avg_time_us              DOUBLE The mean call on the slow rank; NULL if there is none.
-- @column fast_avg_time_us              DOUBLE The same on the fast rank.
-- @column avg_time_diff_us              DOUBLE The difference of the means.
-- @notes _op_diff_notes
SELECT name AS op_type, * EXCLUDE (name, slow_has_data, fast_has_data)
FROM _diff_totals(cause => 'compute')
WHERE slow_has_data AND fast_has_data
ORDER BY abs(diff_total_time_us) DESC, op_type
LIMIT $top
