-- Each kernel and kind of call on each rank, per step or iteration, in both runs. A side's are scaled to its part of the budget,
-- so that they are of like token counts too. Kernels are left out where the runs are on two makes of card, or one has none on record.
--
-- @columns figure TEXT, is_new BOOLEAN, rank BIGINT, is_call BOOLEAN, name TEXT, shapes TEXT, weight DOUBLE, calls DOUBLE, us DOUBLE
WITH runs AS (
  SELECT *, true AS is_new FROM _run_kernels UNION ALL SELECT *, false FROM baseline._run_kernels
),
sides AS (
  SELECT figure, is_new, rank, sum(weight) AS weight, sum(weight * compute_us) / sum(weight) AS compute_us, sum(weight * transfer_us) / sum(weight) AS transfer_us
  FROM _like_iterations GROUP BY figure, is_new, rank
),
counts AS (
  SELECT figure, rank, true AS is_new, count(*) AS iterations FROM _run_iterations GROUP BY 1, 2
  UNION ALL
  SELECT figure, rank, false, count(*) FROM baseline._run_iterations GROUP BY 1, 2
),
scaled AS (
  SELECT figure, is_new, rank, is_call, name, CASE WHEN has_shapes AND figure = 'step' THEN shapes END AS shapes, weight, calls / iterations AS calls,
    total_us * CASE WHEN is_call THEN transfer_us ELSE compute_us END / nullif(sum(total_us) OVER (PARTITION BY figure, is_new, rank, is_call), 0) AS us
  FROM runs JOIN sides USING (figure, is_new, rank) JOIN counts USING (figure, is_new, rank) CROSS JOIN _both_facts
  WHERE is_call OR NOT is_port
),
covered AS (
  SELECT figure, is_new, is_call, sum(weight) AS covered FROM (SELECT DISTINCT figure, is_new, is_call, rank, weight FROM scaled) GROUP BY 1, 2, 3
  QUALIFY count(*) OVER (PARTITION BY figure, is_call) = 2
)
SELECT figure, is_new, rank, is_call, name, shapes, weight / covered AS weight, calls, us FROM scaled JOIN covered USING (figure, is_new, is_call)
