-- Stages that the files do not give.
--
-- @into _unchecked
SELECT 4 AS place, say(CASE WHEN is_guessed THEN 'unchecked.stages_guessed'
  WHEN NOT stages_are_given AND ranks_with_calls = 0 AND ranks > 1 THEN 'unchecked.no_stages' END) AS text
FROM _capture CROSS JOIN (SELECT bool_or(is_guessed) AS is_guessed FROM _stages)
