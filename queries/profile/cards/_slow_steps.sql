-- The steps in which a rank is slower than its peers, and whether that stays with the rank or moves between ranks.
--
-- @columns rank BIGINT, step BIGINT, stage BIGINT, cause TEXT, own_us DOUBLE, peer_us DOUBLE, excess_us DOUBLE, moving_us DOUBLE,
--   waited_for_us DOUBLE, stays BOOLEAN, is_hosts BOOLEAN
WITH slow AS (
  SELECT e.rank, step, stage, e.cause, own_us, peer_us, own_us - peer_us AS excess_us, own_us - fixed_us AS moving_us, waited_for_us,
    s.rank IS NOT NULL AS is_steady
  FROM _excesses e LEFT JOIN _steady_ranks s ON s.rank = e.rank AND s.cause = e.cause
  WHERE is_slow
),
judged AS (
  SELECT * EXCLUDE (is_steady),
    is_steady OR is_persistent(rank, step, excess_us, 0.5, 0.8) OVER (PARTITION BY cause, is_steady) AS stays
  FROM slow
),
-- Stalls that move, but only among the cards of one host of several, are that host's.
one_host AS (
  SELECT cause
  FROM (SELECT count(DISTINCT host) AS hosts FROM _stages) CROSS JOIN judged j JOIN _stages g ON g.rank = j.rank
  WHERE NOT stays AND cause = 'host_dispatch' AND hosts > 1
  GROUP BY cause
  HAVING count(DISTINCT g.host) = 1 AND count(g.host) = count(*) AND count(DISTINCT j.rank) >= 4 AND count(*) >= 8
)
SELECT j.* EXCLUDE (stays), j.stays OR h.cause IS NOT NULL AS stays, NOT j.stays AND h.cause IS NOT NULL AS is_hosts
FROM judged j LEFT JOIN one_host h ON h.cause = j.cause
