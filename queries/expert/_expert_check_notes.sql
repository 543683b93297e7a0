-- What `expert-check` could not check, and what is odd but may be meant.
WITH layers AS (SELECT count(*) AS slots FROM expert_placement GROUP BY layer),
sizes AS (SELECT min(slots) AS fewest, max(slots) AS most FROM layers),
notes AS (
  SELECT unnest([
    CASE WHEN gpus IS NULL THEN 'not checked, for lack of --gpus: whether a GPU holds an expert twice, and whether slots are even' END,
    CASE WHEN load IS NULL THEN concat('checked against ', experts, ' experts; with no load or --experts, that is read off the placement') END,
    CASE WHEN fewest < most THEN concat('layers have from ', fewest, ' to ', most, ' slots, which OmniPlacement allows and SGLang does not') END
  ]) AS note
  FROM expert_setup CROSS JOIN sizes
)
SELECT note FROM notes WHERE note IS NOT NULL ORDER BY note
