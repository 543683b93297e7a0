-- The title and caption of each figure on experts, and what to say if it has no data.
--
-- @param policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded) = 'balanced-local' How tokens are split over an expert's replicas.
-- @columns figure TEXT, title TEXT, caption TEXT, why_empty TEXT
SELECT figure, say('figure.' || figure || '.title') AS title, say('figure.' || figure || '.caption', policy => $policy) AS caption,
  say('figure.' || figure || '.empty') AS why_empty
FROM (VALUES ('policies'), ('imbalance'), ('traffic'), ('hotspots'), ('placement')) AS figures(figure)
