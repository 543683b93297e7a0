-- The ranks that `slow-card` calls slow, which the figures point out.
--
-- @columns rank BIGINT
SELECT DISTINCT rank FROM (SELECT unnest(ranks) AS rank FROM slow_card_findings WHERE scope = 'rank')
