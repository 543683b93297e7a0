-- Why each rank that was looked into keeps its card waiting. API calls nest across levels, so each level is added up alone.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, cause TEXT, reason TEXT, culprit TEXT, filler TEXT, detail TEXT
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
  WHERE c.cause = 'host_dispatch'
  GROUP BY c.scope, c.rank
),
classified AS (
  SELECT t.*, p.peer, p.launch, p.launch_own_us, p.launch_peer_us, p.sync, p.gap, p.filler, p.gap_us,
    coalesce(p.gap_us >= 0.4 * excess_us, false) AS gap_is_filled,
    -- Totals of the whole capture can exceed what the chosen steps lost.
    CASE WHEN $is_narrowed THEN excess_us END AS most_us,
    classify_bottleneck(excess_us, 0, NULL, NULL, NULL, NULL, 0, {
      slow_launch: t.launch_us,
      -- What a sync costs is not in its own time, so more syncs explain what nothing else does.
      extra_sync: CASE WHEN own_syncs >= 1.2 * peer_syncs AND own_syncs >= peer_syncs + 0.5 THEN 0.5 * excess_us END,
      host_gaps: greatest(p.gap_us, 0.4 * excess_us)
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
SELECT scope, rank, peer, 'host_dispatch' AS cause, reason,
  CASE reason WHEN 'slow_launch' THEN launch WHEN 'extra_sync' THEN sync ELSE CASE WHEN gap_is_filled THEN gap END END AS culprit,
  CASE WHEN reason = 'host_gaps' AND gap_is_filled THEN filler END AS filler,
  CASE
    WHEN reason = 'slow_launch' THEN fill(localized($lang,
      'Launching takes {3} ms a step longer on rank {1} than on rank {2}: {4} averages {5} µs against {6} µs.',
      '卡 {1} 每步的下发比卡 {2} 多 {3} ms：{4} 平均 {5} µs，对照卡为 {6} µs。'),
      rank, peer, ms(least(launch_us, most_us)), launch, round(launch_own_us, 1), round(launch_peer_us, 1))
    WHEN reason = 'extra_sync' THEN fill(localized($lang,
      'Rank {1} makes {3} sync calls a step where rank {2} makes {4}, most of the extra ones {5}.',
      '卡 {1} 每步同步 {3} 次，卡 {2} 为 {4} 次，多出的主要是 {5}。'), rank, peer, round(own_syncs, 1), round(peer_syncs, 1), sync)
    WHEN gap_is_filled THEN fill(localized($lang,
      'Rank {1} spends {3} ms a step more than rank {2} in {4}{5}.', '卡 {1} 每步在 {4}{5} 上比卡 {2} 多花 {3} ms。'),
      rank, peer, ms(least(gap_us, most_us)), gap,
      CASE filler
        WHEN 'garbage_collection' THEN localized($lang, ' (garbage collection)', '（垃圾回收）')
        WHEN 'data_loading' THEN localized($lang, ' (data loading)', '（数据加载）')
        WHEN 'allocator' THEN localized($lang, ' (the allocator)', '（内存分配）')
        WHEN 'compilation' THEN localized($lang, ' (operator compilation)', '（算子编译）')
        WHEN 'dispatch_queue' THEN localized($lang, ' (the dispatch queue)', '（下发队列）')
        ELSE '' END)
    ELSE fill(localized($lang,
      'Rank {1} launches and syncs as rank {2} does, so the time is lost outside any recorded call.',
      '卡 {1} 的下发与同步和卡 {2} 相当，时间耗在已记录的调用之外。'), rank, peer)
  END AS detail
FROM classified
