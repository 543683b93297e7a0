-- What the step would take if some ranks, and their slow links, were as fast as their peers.
-- Other faults stay as they are, so they may hide part of the gain.
--
-- @param  fix RANKS The ranks to fix, such as 3 or 8-15.
-- @column ranks             BIGINT[] The ranks in `fix` that were captured.
-- @column step_ms           DOUBLE   The mean step as captured.
-- @column fixed_step_ms     DOUBLE   The mean step with them fixed.
-- @column saved_ms_per_step DOUBLE   The difference.
-- @column saved_share       DOUBLE   The same, as a share of the step.
-- @column method            TEXT     `replay`; or `excess`, an upper bound, if some rank's calls are missing.
-- @notes _what_if_notes
SELECT f.ranks, round(step_us / 1e3, 3) AS step_ms, round((step_us - lost_us) / 1e3, 3) AS fixed_step_ms,
  round(lost_us / 1e3, 3) AS saved_ms_per_step, round(lost_us / step_us, 4) AS saved_share,
  CASE WHEN is_replayed THEN 'replay' ELSE 'excess' END AS method
FROM _step_time CROSS JOIN _prices CROSS JOIN (SELECT array_sort(array_agg(rank)) AS ranks FROM _card_fixes) f
