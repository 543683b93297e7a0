-- Each rank's steps with its stage. A rank that really is fast waits for longer, so a step that is
-- short in every figure was cut short, and must not become the reference.
SELECT s.*, g.stage, g.host,
  s.span_us < 0.8 * median(s.span_us) OVER peers
    AND s.computing_us < 0.8 * median(s.computing_us) OVER peers
    AND s.waiting_us < median(s.waiting_us) OVER peers AS is_cut
FROM _steps s JOIN _stages g ON g.rank = s.rank
WINDOW peers AS (PARTITION BY g.stage, s.step)
