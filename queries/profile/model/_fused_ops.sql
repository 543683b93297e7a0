-- Without kernel lists: each rank's share of compute time in op types that wait for peers, and so last longest on the victims.
-- Such a type is known by its name, or by a rank that spends less in it and yet neither waits longer nor ends sooner.
--
-- @columns rank BIGINT, share DOUBLE, fused_ops TEXT[]
WITH ranks AS (
  SELECT s.rank, stage, avg(computing_us) AS computing_us, avg(total_us) AS total_us, avg(total_us - waiting_us) AS work_us,
    avg(free_us) AS free_us
  FROM _summaries s JOIN _stages g ON g.rank = s.rank
  WHERE s.rank NOT IN (SELECT rank FROM _model WHERE has_kernels)
  GROUP BY s.rank, stage
),
ops AS (
  SELECT rank, op_type, sum(total_us) / nullif(sum(sum(total_us)) OVER (PARTITION BY rank), 0) AS share
  FROM all_steps.op_statistic
  WHERE rank IN (SELECT rank FROM ranks) AND op_type !~ $carrier_ops
  GROUP BY rank, op_type
),
compared AS (
  SELECT r.*, op_type, share, median(share * computing_us) OVER peers - share * computing_us AS less_us,
    median(work_us) OVER peers - work_us AS less_work_us, median(free_us) OVER peers > $host_bound_share * total_us AS is_host_bound
  FROM ranks r JOIN ops o ON o.rank = r.rank
  WINDOW peers AS (PARTITION BY stage, op_type)
),
judged AS (
  SELECT *, bool_or(op_type ~* $meeting_ops OR less_us >= $min_share * total_us AND less_work_us < $explains * less_us AND NOT is_host_bound)
    OVER (PARTITION BY op_type) AS waits
  FROM compared
)
SELECT rank, sum(share) AS share, array_agg(op_type) AS fused_ops FROM judged WHERE waits GROUP BY rank
