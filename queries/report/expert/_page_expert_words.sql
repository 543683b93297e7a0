-- The title and caption of each figure on experts, and what to say if it has no data.
--
-- @param policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = 'balanced-local' How tokens are split over an expert's replicas.
-- @param for TEXT(sglang,vllm-ascend) = 'sglang' The engine, whose own pick of replicas the plan is made for.
-- @columns figure TEXT, title TEXT, caption TEXT, why_empty TEXT
SELECT figure, say('figure.' || figure || '.title') AS title, say('figure.' || figure || '.caption', policy => $policy, engine => $for) AS caption,
  say('figure.' || figure || '.empty') AS why_empty
FROM (VALUES ('policies'), ('imbalance'), ('traffic'), ('plan'), ('moves'), ('hotspots'), ('placement')) AS figures(figure)
