-- The figures and the next thing to do, for the largest opportunities.
--
-- @param  top BIGINT = 6 How many opportunities are spelled out.
-- @column text TEXT One opportunity.
SELECT concat_ws(' ', say('advisor.item', what => say('fix.' || kind), us, bound => say(CASE WHEN is_upper_bound THEN 'advisor.at_most' END)), evidence,
  say(CASE WHEN source IS NOT NULL THEN 'advisor.source' END, source), remedy) AS text
FROM _ranked_savings
WHERE place <= $top
ORDER BY place
