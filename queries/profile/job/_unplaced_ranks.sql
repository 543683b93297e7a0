-- The ranks whose stage neither the metadata nor whole pipelines give, and that may be in a pipeline.
--
-- @columns rank BIGINT
SELECT rank
FROM _capture CROSS JOIN _ranks
WHERE NOT stages_are_given AND NOT pipelines_are_whole AND (has_pipeline OR ranks_with_calls = 0)
