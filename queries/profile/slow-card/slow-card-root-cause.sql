-- The figures behind each finding, in the order of the conclusion.
--
-- @column text TEXT A finding's evidence.
SELECT evidence AS text FROM _findings WHERE is_finding OR is_certain ORDER BY NOT is_finding, NOT blames, place
