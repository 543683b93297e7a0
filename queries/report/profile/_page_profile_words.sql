-- The title and caption of each figure on a profile, and what to say if it has no data. The largest finding is the headline.
--
-- @columns figure TEXT, title TEXT, caption TEXT, why_empty TEXT
WITH figures AS (
  SELECT figure, ranks_with_calls, has_links, width, CASE figure WHEN 'apis' THEN apis.slow ELSE ops.slow END AS slow,
    CASE figure WHEN 'apis' THEN apis.fast ELSE ops.fast END AS fast
  FROM _capture
  CROSS JOIN (SELECT max(width) AS width FROM _page_rank_bins)
  CROSS JOIN (SELECT max(slow) AS slow, max(fast) AS fast FROM _diff_sides(cause => 'compute')) ops
  CROSS JOIN (SELECT max(slow) AS slow, max(fast) AS fast FROM _diff_sides(cause => 'host_dispatch')) apis
  CROSS JOIN (VALUES ('step-parts'), ('step-excess'), ('waits'), ('links'), ('ops'), ('apis'), ('baseline'),
    ('waterfall'), ('pipeline'), ('roofline'), ('memory')) AS figures(figure)
)
SELECT figure, say('figure.' || figure || '.title') AS title,
  say('figure.' || figure || '.caption', slow, fast, binned => say(CASE WHEN width > 1 THEN 'page.binned' END, width)) AS caption,
  say(CASE WHEN figure = 'waits' AND ranks_with_calls = 0 THEN 'figure.waits.no_calls' WHEN figure = 'links' AND NOT has_links THEN 'figure.links.no_data'
    WHEN figure IN ('ops', 'apis') AND (slow IS NULL OR fast IS NULL) THEN 'page.no_pair' ELSE 'figure.' || figure || '.empty' END, slow, fast) AS why_empty
FROM figures
UNION ALL
SELECT 'verdict', first_value(headline ORDER BY lost_us DESC, place) FILTER (WHERE is_finding), say('page.per_step'), NULL FROM _findings
