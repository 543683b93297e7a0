-- What a plan gives, beside the old placement and the lower bounds, and what those figures assume.
--
-- @columns note TEXT
WITH scores AS (SELECT * FROM _expert_plan_scores(curve => false)),
checked AS (SELECT bool_or(role = 'check') AS is_checked, max(moves) AS moves FROM scores),
misrouted AS (
  SELECT count(*) AS misrouted FROM _expert_misrouted CROSS JOIN _expert_plan_setup WHERE engine = 'vllm-ascend' AND layer + shift >= 0
),
figures AS (
  SELECT
    CASE s.role WHEN 'plan' THEN 1 ELSE 2 END AS place, s.load, s.placement,
    concat(
      say('plan_figures.' || s.placement || '_' || s.role, s.load, cross => 100 * s.cross_node, s.imbalance_mean, s.imbalance_worst,
        least_cross => 100 * b.cross_node, least_imbalance => b.imbalance_mean),
      CASE WHEN s.remote_nodes IS NOT NULL THEN say('plan.remote_nodes', s.remote_nodes) END) AS note
  FROM scores AS s JOIN scores AS b ON b.load = s.load AND b.placement = 'bound'
  WHERE s.placement <> 'bound'
),
-- A check on the very load that was planned for gives the plan's own figures.
repeated AS (
  SELECT DISTINCT c.load FROM scores AS c JOIN scores AS p ON c.cross_node = p.cross_node AND c.imbalance_mean = p.imbalance_mean
  WHERE c.role = 'check' AND p.role = 'plan' AND c.placement = 'new' AND p.placement = 'new' AND c.imbalance_mean > 1
),
worst AS (SELECT max(imbalance_worst) AS worst FROM scores WHERE placement = 'new' AND role = 'plan'),
remarks AS (
  SELECT unnest(range(3, 12)) AS place, unnest([
    CASE WHEN worst > max_imbalance THEN say(CASE WHEN max_moves IS NULL THEN 'plan.bound_missed' ELSE 'plan.bound_missed_in_moves' END, max_imbalance, worst) END,
    CASE WHEN NOT is_checked THEN say('plan.unchecked') END,
    CASE WHEN has_old THEN say(CASE WHEN max_moves IS NULL THEN 'plan.moves_unlimited' ELSE 'plan.moves' END, moves, slots => layers * slots) END,
    CASE WHEN misrouted > 0 THEN say('dispatch.misrouted', layers => misrouted) END,
    CASE WHEN slots = experts THEN say('plan.no_spare_slots') END,
    CASE WHEN engine = 'vllm-ascend' THEN say('plan.vllm_pick', tensor_parallel) END,
    CASE WHEN top_k IS NOT NULL THEN say('plan.routing', top_k, groups, top_groups) END,
    CASE WHEN shift <> 0 THEN say(CASE WHEN shift > 0 THEN 'plan.rows_added' ELSE 'plan.rows_dropped' END, rows => abs(shift), layers) END,
    say('dispatch.equal_sources')
  ]) AS note
  FROM _expert_plan_setup CROSS JOIN checked CROSS JOIN worst CROSS JOIN misrouted
),
notes AS (
  SELECT * FROM figures
  UNION ALL SELECT 3 AS place, load, NULL AS placement, say('plan.check_repeats', load) AS note FROM repeated
  UNION ALL SELECT place, NULL AS load, NULL AS placement, note FROM remarks
)
SELECT note FROM notes WHERE note IS NOT NULL ORDER BY place, load, placement DESC
