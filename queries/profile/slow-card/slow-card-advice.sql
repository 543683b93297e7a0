-- The next thing to do about each finding, in the order of the conclusion.
--
-- @column text TEXT Whom it concerns, and the advice.
SELECT concat(say(CASE WHEN cardinality(ranks) > 0 THEN 'verdict.concerns' END, ranks), advice) AS text
FROM _findings
WHERE is_finding
ORDER BY NOT blames, place
