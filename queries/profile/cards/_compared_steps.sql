-- The steps that ranks are judged by. In a stall that all share, they differ by chance, and by enough to hide a real fault.
SELECT r.* FROM _referred_steps r LEFT ANTI JOIN _shared_stalls s ON s.step = r.step
