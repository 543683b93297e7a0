-- The ranks that `slow-card` calls slow, which the figures point out.
SELECT DISTINCT rank FROM (SELECT unnest(ranks) AS rank FROM slow_card_findings WHERE scope = 'rank')
