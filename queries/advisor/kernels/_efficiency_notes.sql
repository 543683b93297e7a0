-- The peaks that were used, and how much of them the steps use.
--
-- @param peak_tflops DOUBLE = NULL The card's peak on 16-bit matmuls; by default from its cores and its clock.
-- @columns note TEXT
WITH cards AS (
  SELECT rank, max(peak_tflops) AS peak_tflops, max(peak_gb_s) AS peak_gb_s, max(utilization) AS utilization, count(input_shapes) AS shaped,
    $peak_tflops IS NULL AND max(mhz) IS NULL AS is_assumed
  FROM _all_efficiency GROUP BY rank
)
SELECT say(CASE WHEN max(shaped) = 0 THEN 'efficiency.no_shapes' WHEN max(peak_tflops) IS NULL THEN 'efficiency.no_peak'
  WHEN is_assumed THEN 'efficiency.assumed' ELSE 'efficiency.peak' END,
  ranks => array_agg(rank), peak_tflops => max(peak_tflops), peak_gb_s => max(peak_gb_s), utilization => avg(utilization), mhz => $usual_mhz) AS note
FROM cards
GROUP BY shaped = 0, peak_tflops IS NULL, is_assumed
