-- The rounds in which a rank is slower than its peers, and whether that stays with the rank or moves between ranks.
--
-- @columns rank BIGINT, step BIGINT, mark BIGINT, stage BIGINT, replica BIGINT, peers BIGINT, step_us DOUBLE, part TEXT, cause TEXT,
--   own_us DOUBLE, peer_us DOUBLE, excess_us DOUBLE, moving_us DOUBLE, waited_for_us DOUBLE, has_pace BOOLEAN, tokens BIGINT, change TEXT,
--   amount DOUBLE, stays BOOLEAN, is_hosts BOOLEAN
WITH judged AS (
  SELECT e.*, is_luck IS NOT TRUE AND (is_steady
    OR is_persistent(e.rank, step, excess_us, $near_worst, $most_steps) OVER (PARTITION BY e.part, is_steady, replica)) AS stays
  FROM _excesses e JOIN _steady_ranks s ON s.rank = e.rank AND s.part = e.part
  WHERE is_slow
),
-- Stalls that move, but only among the cards of one host of several, are that host's.
one_host AS (
  SELECT part
  FROM (SELECT count(DISTINCT host) AS hosts FROM _stages) CROSS JOIN judged j JOIN _stages g ON g.rank = j.rank
  WHERE NOT stays AND part = 'host' AND hosts > 1
  GROUP BY part
  HAVING count(DISTINCT g.host) = 1 AND count(g.host) = count(*) AND count(DISTINCT j.rank) >= 4 AND count(*) >= 8
)
SELECT j.* EXCLUDE (stays, is_slow), j.stays OR h.part IS NOT NULL AS stays, NOT j.stays AND h.part IS NOT NULL AS is_hosts
FROM judged j LEFT JOIN one_host h ON h.part = j.part
