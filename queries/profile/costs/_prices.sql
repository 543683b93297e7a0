-- What each fix saves per step. With the ranks' calls it is a replay, which sees a pipeline's slack and faults that
-- hide each other. Without them it is the plain excess of the fix's slowest rank in each step.
--
-- @columns fix TEXT, is_replayed BOOLEAN, excess_us DOUBLE, lost_us DOUBLE, saved_alone_us DOUBLE, steps BIGINT, is_mostly_hidden BOOLEAN
WITH excesses AS (
  SELECT f.fix, c.step, greatest(host_us - peer_host_us + computing_us - peer_computing_us, 0) AS excess_us, true AS is_card
  FROM _card_fixes f JOIN _compared_steps c ON c.rank = f.rank
  UNION ALL
  SELECT fix, step, sum(excess_us), false FROM _link_fixes GROUP BY fix, step, rank
),
-- A card's cost is a mean over the steps that it has, which may be fewer than the job's.
plain AS (
  SELECT fix, sum(excess_us) AS saved_us, CASE WHEN bool_or(is_card) THEN count(*) ELSE max(t.steps) END AS steps
  FROM _step_time t CROSS JOIN (SELECT fix, max(excess_us) AS excess_us, bool_or(is_card) AS is_card FROM excesses GROUP BY fix, step)
  GROUP BY fix
),
-- A faster link saves at most the time that its ranks spend in calls with no kernel running.
exposed AS (
  SELECT fix, sum(waiting_us) AS exposed_us
  FROM (
    SELECT f.fix, c.step, min(c.waiting_us) AS waiting_us
    FROM _link_fixes f JOIN _compared_steps c ON c.rank = f.rank AND c.step = f.step
    LEFT ANTI JOIN _card_fixes card ON card.fix = f.fix
    GROUP BY f.fix, c.step
  )
  GROUP BY fix
),
replayed AS (
  SELECT unnest(replay(c.match_id, c.rank, c.start_ns, c.end_ns, w.fix, w.saved_us, t.fix, t.saved_us)) AS price
  FROM _chain c
  LEFT JOIN _work_savings w ON w.rank = c.rank AND w.step = c.step AND w.ordinal = c.ordinal
  LEFT JOIN _transfer_savings t ON t.rank = c.rank AND t.step = c.step AND t.ordinal = c.ordinal
  WHERE c.rank IN (SELECT rank FROM _replayed_ranks)
)
SELECT p.fix, r.price.saved_us IS NOT NULL AS is_replayed, p.saved_us / p.steps AS excess_us,
  greatest(least(coalesce(r.price.saved_us, p.saved_us), exposed_us), 0) / p.steps AS lost_us,
  greatest(least(coalesce(r.price.saved_alone_us, p.saved_us), exposed_us), 0) / p.steps AS saved_alone_us, p.steps,
  coalesce(exposed_us < coalesce(r.price.saved_us, p.saved_us), false) AS is_mostly_hidden
FROM _capture CROSS JOIN plain p
LEFT JOIN exposed e ON e.fix = p.fix
-- With ranks missing, a replay loses the gain that would pass through them. It is used only if it kept most of the excess.
LEFT JOIN replayed r ON r.price.fix = p.fix AND (is_whole OR r.price.saved_us >= 0.6 * p.saved_us)
