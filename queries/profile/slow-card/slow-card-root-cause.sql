-- The figures behind each finding, in the order of the conclusion.
--
-- @column text TEXT A finding's evidence.
SELECT evidence AS text FROM _findings(fix => NULL) ORDER BY scope NOT IN ('rank', 'link'), place
