-- How close each op and shape comes to what the card can do, with the most to gain first. It needs kernels with shapes.
--
-- @column rank           BIGINT Global rank.
-- @column op_type        TEXT   The op type.
-- @column input_shapes   TEXT   Its inputs' shapes.
-- @column calls          BIGINT How often it ran, in the steps that are read.
-- @column total_us       DOUBLE Its time in them.
-- @column tflops         DOUBLE The arithmetic that its shapes imply, in TFLOP/s; NULL where they do not show it.
-- @column gb_s           DOUBLE Its inputs and outputs, in GB/s.
-- @column share_of_peak  DOUBLE The larger of its shares of the cube's peak and of the memory's rate; 1 is the roofline.
-- @column recoverable_us DOUBLE What it would save at the rate of the best matmul of equal arithmetic, or at the share that such ops usually reach.
-- @column peak_tflops    DOUBLE The card's peak on 16-bit matmuls.
-- @column step_utilization DOUBLE The rank's FLOPs on the cube, over that peak for the whole of its steps.
-- @notes _efficiency_notes
SELECT e.rank, op_type, input_shapes, calls, round(total_us, 3) AS total_us, round(tflops, 3) AS tflops, round(gb_s, 1) AS gb_s,
  round(share_of_peak, 4) AS share_of_peak, round(recoverable_us, 3) AS recoverable_us, round(peak_tflops, 1) AS peak_tflops, round(utilization, 4) AS step_utilization
FROM _all_efficiency e
ORDER BY recoverable_us DESC NULLS LAST, total_us DESC, e.rank, op_type, input_shapes
