-- Each figure by the parts of its time budget, as means over ranks. The changes add up to the figure's.
--
-- @column figure      TEXT   `step`, or a serving phase.
-- @column part        TEXT   `compute`, `transfer`, `peer_wait`, `pipeline_wait` or `host`.
-- @column baseline_ms DOUBLE Its time in the baseline.
-- @column ms          DOUBLE Its time in this run.
-- @column diff_ms     DOUBLE This run minus the baseline.
SELECT figure, part, round(sum(old_share_us) / 1e3, 3) AS baseline_ms, round(sum(new_share_us) / 1e3, 3) AS ms,
  round(sum(new_share_us - old_share_us) / 1e3, 3) + 0 AS diff_ms
FROM _part_changes
GROUP BY figure, place, part
HAVING sum(old_share_us + new_share_us) > 0
ORDER BY figure, place
