-- Each card's pace over the whole capture, against the healthy cards of all stages. Those are the faster half,
-- unless some cards are faster still by more than cards differ. `scale` is that reference beside the faster half's.
--
-- @columns rank BIGINT, pace DOUBLE, error DOUBLE, scale DOUBLE, is_slow BOOLEAN
WITH ranks AS (
  SELECT s.rank, sum(paced_us) / sum(expected_us) AS pace, max(pace_error) AS error
  FROM _steps s JOIN (SELECT rank, pace_error FROM _model) m ON m.rank = s.rank
  WHERE expected_us > 0 AND NOT is_cut
  GROUP BY s.rank
),
halved AS (
  SELECT *, faster_half_median(pace) OVER () AS half, median(pace) OVER () AS middle FROM ranks
),
referred AS (
  SELECT *, CASE WHEN avg(CAST(is_fast AS DOUBLE)) OVER () >= $fast_cards THEN least(median(pace) FILTER (WHERE is_fast) OVER (), half) ELSE half END AS usual
  FROM (SELECT *, pace + $sure_sigmas * error < (1 - $fast_pace) * middle AS is_fast FROM halved)
)
SELECT rank, pace / usual AS pace, error / usual AS error, usual / half AS scale,
  -- The faster half's distance from the reference is about 0.4 standard deviations.
  pace / usual - 1 >= greatest($slow_pace, $sure_sigmas * error, $sure_sigmas * 2 * least(faster_half_median(abs(pace / usual - 1)) OVER (),
    faster_half_median(abs(pace / middle - 1)) OVER ())) AS is_slow
FROM referred
