-- What `expert-check` could not check, and what is odd but may be meant.
--
-- @columns note TEXT
WITH layers AS (SELECT count(*) AS slots FROM expert_placement GROUP BY layer),
sizes AS (SELECT min(slots) AS fewest, max(slots) AS most FROM layers),
notes AS (
  SELECT unnest([
    CASE WHEN gpus IS NULL THEN say('placement.needs_gpus') END,
    CASE WHEN load IS NULL THEN say('placement.experts_assumed', experts) END,
    CASE WHEN fewest < most THEN say('placement.layers_differ', fewest, most) END
  ]) AS note
  FROM expert_setup CROSS JOIN sizes
)
SELECT note FROM notes WHERE note IS NOT NULL ORDER BY note
