-- The steps that ranks are judged by.
SELECT r.*, s.step IS NOT NULL AS is_stall FROM _referred_steps r LEFT JOIN _shared_stalls s ON s.step = r.step WHERE is_set_aside IS NOT TRUE
