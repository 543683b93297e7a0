-- One row of `expert_setup`, or an error if no dispatch can be planned on this input.
--
-- @columns gpus BIGINT, gpus_per_node BIGINT, even_load BOOLEAN
WITH layers AS (
  SELECT count(*) AS slots, min(logical_expert) AS lowest, max(logical_expert) AS highest, count(DISTINCT logical_expert) AS held
  FROM expert_placement GROUP BY layer
),
placed AS (
  SELECT max(slots) AS most_slots, min(lowest) AS lowest, max(highest) AS highest, min(held) AS held FROM layers
),
counted AS (SELECT max(tokens) AS most_tokens FROM expert_load)
SELECT gpus, gpus_per_node, most_tokens IS NULL AS even_load
FROM expert_setup CROSS JOIN placed CROSS JOIN counted
WHERE fail_with(CASE
  WHEN most_slots IS NULL THEN say('placement.none')
  WHEN gpus IS NULL THEN say('placement.no_gpus', slots => most_slots)
  WHEN load IS NOT NULL AND most_tokens IS NULL THEN say('placement.load_damaged', load)
  WHEN most_tokens = 0 THEN say('placement.no_tokens', load)
  WHEN lowest < 0 OR highest >= experts OR held < experts THEN say(
    CASE WHEN load IS NULL THEN 'placement.unsound' ELSE 'placement.unfit' END, experts,
    fault => say(
      CASE WHEN lowest < 0 THEN 'placement.negative_id' WHEN highest >= experts THEN 'placement.high_id' ELSE 'placement.too_few' END,
      lowest, highest, held, count => highest + 1))
END)
