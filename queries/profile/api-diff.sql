-- Host time by CANN API on a slow rank against a fast one, largest difference first.
-- Calls nest, so rows must not be added up. A sync that merely waits is often shorter on the slow rank.
--
-- @param  slow BIGINT = NULL The slow rank; by default the one that `slow-card` would choose.
-- @param  fast BIGINT = NULL The rank to compare it with; by default a healthy peer.
-- @param  top  BIGINT = 20   How many rows.
-- @column api_name                      TEXT   The API, from either rank.
-- @column slow_total_time_us            DOUBLE Its time on the slow rank, over the whole capture, or over `--steps` in a database.
-- @column slow_count                    BIGINT Its calls there.
-- @column fast_total_time_us            DOUBLE Its time on the fast rank, over as many steps.
-- @column fast_count                    BIGINT Its calls there.
-- @column diff_total_time_us            DOUBLE Slow minus fast.
-- @column total_time_ratio_slow_vs_fast DOUBLE Slow over fast; NULL if the fast rank does not run it.
-- @column slow_avg_time_us              DOUBLE The mean call on the slow rank; NULL if there is none.
-- @column fast_avg_time_us              DOUBLE The same on the fast rank.
-- @column avg_time_diff_us              DOUBLE The difference of the means.
-- @notes _api_diff_notes
SELECT name AS api_name, * EXCLUDE (name, slow_has_data, fast_has_data)
FROM _diff_totals(cause => 'host_dispatch')
WHERE slow_has_data AND fast_has_data
ORDER BY abs(diff_total_time_us) DESC, api_name
LIMIT $top
