-- Each rank's steps with its stage. Peers end a step together, so a rank that really is fast waits for longer.
-- A step that is short in every figure was cut off, and must not become the reference. A killed job cuts
-- most ranks, so the measure is the longest steps, not the usual one.
--
-- @columns rank BIGINT, step BIGINT, computing_us DOUBLE, host_us DOUBLE, waiting_us DOUBLE, span_us DOUBLE, communication_us DOUBLE,
--   overlapped_us DOUBLE, free_us DOUBLE, preparing_us DOUBLE, bubble_us DOUBLE, stage BIGINT, host TEXT, is_cut BOOLEAN
WITH staged AS (
  SELECT s.*, g.stage, g.host, s.span_us >= 0.97 * max(s.span_us) OVER (PARTITION BY g.stage, s.step) AS is_whole
  FROM _steps s JOIN _stages g ON g.rank = s.rank
)
SELECT * EXCLUDE (is_whole),
  NOT is_whole
    AND computing_us < 0.97 * min(CASE WHEN is_whole THEN computing_us END) OVER peers
    AND waiting_us < max(CASE WHEN is_whole THEN waiting_us END) OVER peers AS is_cut
FROM staged
WINDOW peers AS (PARTITION BY stage, step)
