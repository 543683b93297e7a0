-- The title and caption of each figure on dumps, and what to say if it has no data.
--
-- @columns figure TEXT, title TEXT, caption TEXT, why_empty TEXT
SELECT figure, say('figure.' || figure || '.title') AS title, say('figure.' || figure || '.caption') AS caption,
  say(CASE WHEN figure = 'unmatched' AND calls = 0 THEN 'figure.unmatched.no_calls' ELSE 'figure.' || figure || '.empty' END) AS why_empty
FROM (SELECT count(*) AS calls FROM _dump_calls) CROSS JOIN (VALUES ('nan-spread'), ('drift'), ('drift-path'), ('unmatched')) AS figures(figure)
