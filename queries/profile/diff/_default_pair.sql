-- The slow rank that `slow-card` would look into for `cause`, and the peer that it would take.
-- With no suspect it is the heaviest stage against the lightest, else the rank with the most excess.
--
-- @param cause TEXT = 'compute' `compute` or `host_dispatch`.
-- @param slow BIGINT = NULL The slow rank.
-- @param fast BIGINT = NULL The rank to compare it with.
-- @columns slow BIGINT, fast BIGINT
WITH excesses AS (
  SELECT rank, stage, avg(CASE $cause WHEN 'compute' THEN computing_us - peer_computing_us ELSE host_us - peer_host_us END) AS excess_us
  FROM _compared_steps
  GROUP BY rank, stage
),
choices AS (
  SELECT rank, peer, CASE WHEN cause = $cause THEN 0 ELSE 1 END AS tier, excess_us FROM _slow_cards
  UNION ALL
  SELECT rank, peer, CASE WHEN (part = 'host') = ($cause <> 'compute') THEN 2 ELSE 3 END, 0 FROM _reasons WHERE scope <> 'rank'
  UNION ALL
  SELECT rank, NULL, 4, excess_us FROM excesses
  UNION ALL
  SELECT rank, NULL, 5, 0 FROM _ranks
),
slow AS (
  SELECT coalesce($slow, first_value(rank ORDER BY rank = $fast, tier, round(excess_us) DESC, rank)) AS slow,
    first_value(peer ORDER BY rank = $fast, tier, round(excess_us) DESC, rank) AS peer
  FROM choices
  WHERE rank = coalesce($slow, rank)
),
others AS (
  SELECT first_value(r.rank ORDER BY h.stage = own.stage DESC NULLS LAST, h.place, r.rank) AS nearest
  FROM slow CROSS JOIN _ranks r LEFT JOIN _healthy_ranks h ON h.rank = r.rank LEFT JOIN _stages own ON own.rank = slow.slow
  WHERE r.rank <> slow.slow
)
SELECT slow, coalesce($fast, peer, nearest) AS fast FROM slow CROSS JOIN others
