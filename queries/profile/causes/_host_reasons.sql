-- Why each rank that was looked into keeps its card waiting. API calls nest across levels, so each level is added up alone.
--
-- @into _reasons
WITH levels AS (
  SELECT scope, rank, level,
    sum(extra_us) FILTER (WHERE kind = 'launch') AS launch_us,
    sum(own_calls) FILTER (WHERE kind = 'sync') AS own_syncs,
    sum(peer_calls) FILTER (WHERE kind = 'sync') AS peer_syncs
  FROM _api_changes
  GROUP BY scope, rank, level
),
totals AS (
  SELECT scope, rank, max(launch_us) AS launch_us,
    first_value(own_syncs ORDER BY own_syncs - peer_syncs DESC NULLS LAST, level) AS own_syncs,
    first_value(peer_syncs ORDER BY own_syncs - peer_syncs DESC NULLS LAST, level) AS peer_syncs
  FROM levels
  GROUP BY scope, rank
),
tops AS (
  SELECT *, row_number() OVER (PARTITION BY scope, rank, kind
    ORDER BY round(CASE kind WHEN 'sync' THEN own_calls - peer_calls ELSE extra_us END, 3) DESC, level, name) AS place
  FROM _api_changes
),
excesses AS (
  SELECT c.scope, c.rank, max(CASE WHEN c.step IS NULL THEN c.excess_us ELSE c.excess_us / t.steps END) AS excess_us
  FROM _step_time t CROSS JOIN _candidates c
  WHERE c.part = 'host'
  GROUP BY c.scope, c.rank
),
classified AS (
  SELECT t.*, p.peer, p.launch, p.launch_own_us, p.launch_peer_us, p.sync, p.gap, p.filler, p.gap_us,
    coalesce(p.gap_us >= $gap_explains * excess_us, false) AS gap_is_filled,
    -- Totals of the whole capture can exceed what the chosen steps lost.
    CASE WHEN $is_narrowed THEN excess_us END AS most_us,
    classify_bottleneck(excess_us, 0, NULL, NULL, NULL, NULL, 0, {
      slow_launch: t.launch_us,
      -- What a sync costs is not in its own time, so more syncs explain what nothing else does.
      extra_sync: CASE WHEN own_syncs >= $more_syncs * peer_syncs AND 2 * (own_syncs - peer_syncs) >= 1 THEN excess_us / 2 END,
      host_gaps: greatest(p.gap_us, $gap_explains * excess_us)
    })['reason'] AS reason
  FROM totals t
  JOIN excesses e ON e.scope = t.scope AND e.rank = t.rank
  JOIN (
    SELECT scope, rank, peer,
      max(name) FILTER (WHERE kind = 'launch') AS launch,
      max(own_us / nullif(own_calls, 0)) FILTER (WHERE kind = 'launch') AS launch_own_us,
      max(peer_us / nullif(peer_calls, 0)) FILTER (WHERE kind = 'launch') AS launch_peer_us,
      max(name) FILTER (WHERE kind = 'sync') AS sync,
      max(name) FILTER (WHERE kind = 'gap') AS gap,
      max(coalesce(filler, CASE WHEN name ILIKE '%compile%' THEN 'compilation' END)) FILTER (WHERE kind = 'gap') AS filler,
      max(extra_us) FILTER (WHERE kind = 'gap') AS gap_us
    FROM tops
    WHERE place = 1
    GROUP BY scope, rank, peer
  ) p ON p.scope = t.scope AND p.rank = t.rank
)
SELECT scope, rank, peer, 'host' AS part, reason,
  CASE reason WHEN 'slow_launch' THEN launch WHEN 'extra_sync' THEN sync ELSE CASE WHEN gap_is_filled THEN gap END END AS culprit,
  CASE WHEN reason = 'host_gaps' AND gap_is_filled THEN filler END AS filler,
  say(CASE WHEN reason <> 'host_gaps' THEN 'why.' || reason WHEN gap_is_filled THEN 'why.filled_gap' ELSE 'why.empty_gap' END,
    rank, peer, launch, launch_us => least(launch_us, most_us), launch_own_us, launch_peer_us, own_syncs, peer_syncs, sync,
    gap, gap_us => least(gap_us, most_us), filler => say('filler.' || filler)) AS detail
FROM classified
