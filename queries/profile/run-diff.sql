-- This run against `--baseline`, by step, op, API and link: what a fix or an upgrade changed.
-- Figures are per step. Each kind is compared on the ranks that have it in both runs, and APIs at the levels that both recorded.
--
-- @param  top BIGINT = 10 How many ops, APIs and links, each.
-- @column kind           TEXT   `step`, `op`, `api` or `link`.
-- @column name           TEXT   The step's figure, the op type, the API or the link.
-- @column ms             DOUBLE Its time in this run, as a mean over ranks.
-- @column baseline_ms    DOUBLE Its time in the baseline.
-- @column diff_ms        DOUBLE This run minus the baseline.
-- @column ratio          DOUBLE This run over the baseline; NULL if the baseline does not have it.
-- @column count          DOUBLE Calls in this run; for a link, bytes.
-- @column baseline_count DOUBLE The same in the baseline.
-- @column most_changed_rank BIGINT The rank on which it changed most.
-- @column most_changed_ms   DOUBLE By how much.
-- @notes _run_diff_notes
WITH both_runs AS (
  SELECT kind, level, name, rank, total_us, amount, 0 AS baseline_us, 0 AS baseline_amount, true AS is_own FROM _run_totals
  UNION ALL
  SELECT kind, level, name, rank, 0 AS own_us, 0 AS own_amount, total_us, amount, false FROM baseline._run_totals
),
shared AS (
  SELECT kind, rank, CASE kind WHEN 'link' THEN 1 ELSE count(*) OVER (PARTITION BY kind) END AS ranks
  FROM (SELECT kind, rank FROM both_runs GROUP BY kind, rank HAVING bool_or(is_own) AND NOT bool_and(is_own))
),
on_ranks AS (
  SELECT b.kind, name, b.rank, ranks, sum(total_us) AS total_us, sum(baseline_us) AS baseline_us, sum(amount) AS amount,
    sum(baseline_amount) AS baseline_amount, round(sum(total_us - baseline_us) / 1e3, 3) AS change_ms
  FROM shared s JOIN both_runs b ON b.kind = s.kind AND b.rank = s.rank
  LEFT ANTI JOIN _one_sided_levels l ON l.level = b.level
  GROUP BY b.kind, name, b.rank, ranks
),
compared AS (
  SELECT kind, name, round(sum(total_us) / ranks / 1e3, 3) AS ms, round(sum(baseline_us) / ranks / 1e3, 3) AS baseline_ms,
    round(sum(total_us - baseline_us) / ranks / 1e3, 3) AS diff_ms, round(sum(total_us) / nullif(sum(baseline_us), 0), 3) AS ratio,
    CASE WHEN kind <> 'step' THEN round(sum(amount) / ranks, 1) END AS count,
    CASE WHEN kind <> 'step' THEN round(sum(baseline_amount) / ranks, 1) END AS baseline_count,
    first_value(rank ORDER BY abs(change_ms) DESC, rank) AS most_changed_rank,
    first_value(change_ms ORDER BY abs(change_ms) DESC, rank) AS most_changed_ms
  FROM on_ranks
  GROUP BY kind, name, ranks
),
ranked AS (
  SELECT *, row_number() OVER (PARTITION BY kind ORDER BY kind = 'step' AND name = 'step' DESC, abs(diff_ms) DESC, name) AS place FROM compared
)
SELECT * EXCLUDE (place) FROM ranked WHERE kind = 'step' OR place <= $top ORDER BY strpos('step op api link', kind), place
