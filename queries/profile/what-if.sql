-- What the step would take if some ranks, and their slow links, were as fast as their peers.
-- Other faults stay as they are, so they may hide part of the gain. So does an uneven pipeline: a rank's peers are its own stage.
--
-- @param  fix RANKS The ranks to fix, such as 3 or 8-15.
-- @column ranks             BIGINT[] The ranks in `fix` that were captured.
-- @column step_ms           DOUBLE   The mean step as captured.
-- @column fixed_step_ms     DOUBLE   The mean step with them fixed.
-- @column saved_ms_per_step DOUBLE   The difference.
-- @column saved_share       DOUBLE   The same, as a share of the step.
-- @column method            TEXT     `replay`; or `excess`, an upper bound, if some rank's calls are missing.
-- @notes _what_if_notes
WITH routed AS (
  SELECT rank, fix FROM _slow_cards WHERE is_routed AND array_has($fix, rank)
),
changes AS (
  SELECT CASE WHEN part <> 'load' OR r.rank IS NULL THEN change END AS change, e.rank, step, amount, mark, excess_us
  FROM _excesses e LEFT JOIN routed r ON r.rank = e.rank
  WHERE array_has($fix, e.rank) AND (excess_us > 0 OR part = 'load')
  UNION ALL BY NAME
  SELECT change, rank, amount FROM _card_changes WHERE change = 'even' AND fix IN (SELECT fix FROM routed)
  UNION ALL BY NAME
  SELECT 'transfer less' AS change, rank, step, chosen_us AS amount, step AS mark, chosen_us AS excess_us, group_id, kind
  FROM _slow_transfers
),
plain AS (
  SELECT coalesce(sum(excess_us), 0) AS excess_us
  FROM (SELECT greatest(max(excess_us), 0) AS excess_us FROM (SELECT mark, sum(excess_us) AS excess_us FROM changes WHERE mark IS NOT NULL GROUP BY mark, rank) GROUP BY mark)
),
replayed AS (
  SELECT price_fixes(track, 'chosen', 0, change, rank, step, amount, group_id, kind) OVER () AS p
  FROM (SELECT track FROM _model WHERE (SELECT can_replay FROM _replayable) UNION ALL BY NAME SELECT * FROM changes WHERE change IS NOT NULL)
),
chosen AS (
  SELECT array_sort(array_agg(rank)) AS ranks FROM _stages WHERE array_has($fix, rank) HAVING count(*) > 0
),
saved AS (
  SELECT *, greatest(coalesce(replayed_us, excess_us), 0) / coalesce(nullif(own_steps, 0), steps) AS saved_us
  FROM _step_time CROSS JOIN chosen CROSS JOIN (SELECT count(DISTINCT mark) AS own_steps FROM _compared_steps WHERE array_has($fix, rank))
  CROSS JOIN (
    SELECT excess_us, CASE WHEN p.error <= $sound_replay AND (is_whole OR p.saved_us >= $kept_excess * excess_us) THEN p.saved_us END AS replayed_us
    FROM plain CROSS JOIN _replayable LEFT JOIN (SELECT p FROM replayed WHERE p IS NOT NULL) ON true)
  WHERE own_steps > 0
)
SELECT ranks, round(step_us / 1e3, 3) AS step_ms, round((step_us - saved_us) / 1e3, 3) AS fixed_step_ms,
  round(saved_us / 1e3, 3) AS saved_ms_per_step, round(saved_us / step_us, 4) AS saved_share,
  CASE WHEN replayed_us IS NOT NULL THEN 'replay' ELSE 'excess' END AS method
FROM saved
