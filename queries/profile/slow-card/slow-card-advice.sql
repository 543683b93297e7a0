-- The next thing to do about each finding, in the order of the conclusion.
--
-- @column text TEXT Whom it concerns, and the advice.
SELECT concat(
  CASE WHEN cardinality(ranks) = 0 THEN ''
    ELSE fill(localized($lang, 'Rank{1s} {1}: ', '卡 {1}：'), rank_list(ranks)) END,
  advice) AS text
FROM _findings(fix => NULL)
ORDER BY scope NOT IN ('rank', 'link'), place
