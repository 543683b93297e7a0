-- One row of `expert_setup`, or an error if no dispatch can be planned on this input.
WITH layers AS (
  SELECT count(*) AS slots, min(logical_expert) AS lowest, max(logical_expert) AS highest, count(DISTINCT logical_expert) AS held
  FROM expert_placement GROUP BY layer
),
placed AS (
  SELECT max(slots) AS slots, min(lowest) AS lowest, max(highest) AS highest, min(held) AS held FROM layers
),
counted AS (SELECT max(tokens) AS most_tokens FROM expert_load)
SELECT gpus, gpus_per_node, most_tokens IS NULL AS even_load
FROM expert_setup CROSS JOIN placed CROSS JOIN counted
WHERE fail_with(CASE
  WHEN slots IS NULL THEN 'there is no expert placement; name one with --placement FILE, or use --placement trivial'
  WHEN gpus IS NULL THEN concat('the placement does not say how many GPUs share its ', slots, ' slots; give --gpus N')
  WHEN most_tokens = 0 THEN concat('the load ', load, ' counts no token at all; name another, or use --load even')
  WHEN lowest < 0 OR highest >= experts OR held < experts THEN concat(
    CASE WHEN load IS NULL THEN 'there are ' ELSE 'the load has ' END, experts, ' experts, but ',
    CASE
      WHEN lowest < 0 THEN concat('the placement holds the id ', lowest)
      WHEN highest >= experts THEN concat('the placement has ', highest + 1, ' (ids up to ', highest, ')')
      ELSE concat('a layer of the placement holds only ', held)
    END,
    '; `ascq run expert-check` lists the faults')
END)
