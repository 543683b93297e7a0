-- Each rank's own work and waiting in each round: from its iterations, else from its summary, which is coarser.
--
-- Preparing may overlap the previous step's kernels. So where those are not on record, it counts only as far as
-- peers wait longer for this rank, or as it is longer on all ranks than in their other steps.
--
-- @columns rank BIGINT, stage BIGINT, host TEXT, step BIGINT, mark BIGINT, is_modelled BOOLEAN, phase TEXT, replica BIGINT,
--   iterations BIGINT, tasks BIGINT, hidden_host_us DOUBLE, tokens BIGINT, paced_us DOUBLE, expected_us DOUBLE, computing_us DOUBLE,
--   waiting_us DOUBLE, host_us DOUBLE, free_us DOUBLE, preparing_us DOUBLE, span_us DOUBLE, is_cut BOOLEAN
WITH booked AS (
  SELECT s.*, stage, greatest(coalesce(preparing_us, 0), 0) AS lead_us, coalesce(f.share, 0) * computing_us AS fused_us
  FROM _summaries s JOIN _stages g ON g.rank = s.rank LEFT JOIN _fused_ops f ON f.rank = s.rank
),
beside AS (
  SELECT *, min(lead_us) OVER job AS job_lead_us, least(lead_us - min(lead_us) OVER job, max(total_us) OVER job - total_us,
    max(waiting_us + fused_us) OVER peers - waiting_us - fused_us + min(lead_us) OVER peers - min(lead_us) OVER job) AS late_us
  FROM booked
  WINDOW job AS (PARTITION BY step), peers AS (PARTITION BY stage, step)
),
summaries AS (
  SELECT *, late_us + greatest(job_lead_us - faster_half_median(job_lead_us) OVER (PARTITION BY rank), 0) AS stall_us FROM beside
),
rounds AS (
  SELECT rank, mark, round, max(component) AS component, CASE WHEN min(phase) = max(phase) THEN min(phase) ELSE 'train' END AS phase,
    bool_and(is_whole) AS is_whole, bool_and(is_partial) AS is_partial, count(*) AS iterations, sum(tasks) AS tasks, max(tokens) AS tokens,
    sum(compute_us) AS compute_us, sum(busy_us - compute_us) AS waiting_us, sum(host_us) AS host_us, sum(hidden_host_us) AS hidden_host_us,
    sum(paced_us) AS paced_us, sum(expected_us) AS expected_us,
    mark = round AND coalesce(lag(mark) OVER (PARTITION BY rank ORDER BY mark, round) < mark - 1, true) AS is_first
  FROM (SELECT *, bool_and(is_partial) OVER (PARTITION BY rank, round) AS has_no_other FROM _iterations)
  WHERE NOT is_partial OR has_no_other AND mark = round
  GROUP BY rank, mark, round
),
-- A summary cannot stand beside iterations that are not its steps, or that have their fused waits taken out.
joined AS (
  SELECT r.* EXCLUDE (rank, mark, waiting_us), coalesce(r.rank, s.rank) AS rank, coalesce(r.mark, s.step) AS mark, s.* EXCLUDE (rank, step, stage),
    r.waiting_us AS modelled_waiting_us, coalesce(r.is_whole, false) AS is_modelled,
    r.host_us + CASE WHEN is_first THEN coalesce(stall_us, 0) ELSE 0 END AS modelled_host_us,
    r.round <> r.mark OR r.compute_us < $whole_share * (s.computing_us - s.fused_us) AS is_unlike
  FROM rounds r FULL JOIN summaries s ON s.rank = r.rank AND s.step = r.mark
),
merged AS (
  SELECT j.rank, stage, host, CASE WHEN is_modelled THEN round ELSE mark END AS step, mark, is_modelled,
    CASE WHEN is_modelled THEN phase ELSE 'train' END AS phase, CASE WHEN is_modelled AND phase <> 'train' THEN component ELSE 0 END AS replica,
    CASE WHEN is_modelled THEN iterations ELSE 1 END AS iterations, CASE WHEN is_modelled THEN tasks END AS tasks,
    CASE WHEN is_modelled THEN hidden_host_us END AS hidden_host_us, tokens, paced_us, expected_us,
    CASE WHEN is_modelled THEN compute_us ELSE computing_us - fused_us END AS computing_us,
    CASE WHEN is_modelled THEN modelled_waiting_us ELSE waiting_us + fused_us END AS waiting_us,
    CASE WHEN is_modelled THEN modelled_host_us ELSE free_us + stall_us + coalesce(greatest(
      median(modelled_host_us - free_us - stall_us) FILTER (WHERE is_modelled) OVER (PARTITION BY mark), 0), 0) END AS host_us,
    free_us, preparing_us, lead_us - job_lead_us - late_us AS unexplained_us, is_modelled AND is_partial AS is_partial,
    is_modelled OR total_us IS NOT NULL AND NOT coalesce(bool_or(is_modelled AND is_unlike) OVER (PARTITION BY stage, mark), false)
      AND row_number() OVER (PARTITION BY j.rank, mark ORDER BY round) = 1 AS is_comparable
  FROM joined j JOIN _stages g ON g.rank = j.rank
),
spans AS (
  SELECT *, computing_us + waiting_us + host_us AS span_us,
    computing_us + waiting_us + host_us >= $cut_share * max(computing_us + waiting_us + host_us) OVER (PARTITION BY stage, replica, step) AS is_long
  FROM merged
  WHERE is_comparable
)
-- A rank that really is fast waits for longer. A killed job cuts most ranks, so the measure is the longest steps, not the usual one.
SELECT * EXCLUDE (unexplained_us, is_partial, is_comparable, is_long),
  is_partial OR coalesce(step = mark AND NOT (is_modelled AND mark > min(mark) OVER own AND mark < max(mark) OVER own) AND NOT is_long
    AND computing_us < $cut_share * min(computing_us) FILTER (WHERE is_long) OVER peers
    AND (waiting_us < max(waiting_us) FILTER (WHERE is_long) OVER peers OR unexplained_us > (1 - $cut_share) * span_us), false) AS is_cut
FROM spans
WINDOW peers AS (PARTITION BY stage, replica, step), own AS (PARTITION BY rank)
