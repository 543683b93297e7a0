-- Why each rank that was looked into computes for longer than its peer. Its work `is_routed` if the extra is nearly all in ragged ops.
--
-- @into _reasons
WITH clocks AS (
  SELECT rank, avg(mhz) AS mhz, min(mhz) AS lowest_mhz
  FROM summaries.core_frequency
  WHERE rank IN (SELECT unnest([rank, peer]) FROM _candidates WHERE part <> 'host')
  GROUP BY rank
),
-- The dimension that marks a rank's extra work, such as a vocabulary size, is one that its peer hardly uses.
dimensions AS (
  SELECT scope, part, rank, dimension, sum(own_us - peer_us) AS extra_us,
    row_number() OVER (PARTITION BY scope, part, rank ORDER BY round(sum(own_us - peer_us), 3) DESC, dimension) AS place
  FROM (SELECT scope, part, rank, own_us, peer_us, unnest(array_distinct(string_to_array(replace(shapes, ';', ','), ','))) AS dimension FROM _shape_changes)
  WHERE TRY_CAST(dimension AS BIGINT) > 1
  GROUP BY scope, part, rank, dimension
  HAVING sum(peer_us) < $explains * sum(own_us)
),
totals AS (
  SELECT scope, part, rank, peer, has_shapes, sum(own_calls) AS own_calls, sum(peer_calls) AS peer_calls, sum(extra_us) AS extra_us,
    sum(more_calls_us) AS more_calls_us, sum(slower_us) AS slower_us, sum(extra_us - more_calls_us - slower_us) AS other_shapes_us,
    first_value(op_type ORDER BY round(extra_us, 3) DESC, op_type) AS top_op, max(extra_us) AS top_us,
    sum(extra_us) >= $ops_explain * excess_us AS is_explained,
    coalesce(sum(extra_us) FILTER (WHERE op_type ~* $ragged_ops) >= $ragged_share * sum(extra_us), false) AS is_routed
  FROM _op_changes
  GROUP BY scope, part, rank, peer, excess_us, has_shapes
),
clocked AS (
  SELECT t.*, own.lowest_mhz, other.lowest_mhz AS peer_mhz, p.rank IS NOT NULL AS has_pace,
    coalesce(own.lowest_mhz < $throttled * other.lowest_mhz AND own.mhz < other.mhz, false) AS is_throttled
  FROM totals t LEFT JOIN clocks own ON own.rank = t.rank LEFT JOIN clocks other ON other.rank = t.peer LEFT JOIN _paces p ON p.rank = t.rank
),
classified AS (
  SELECT *, CASE WHEN scope = 'stage' THEN 'stage_imbalance' WHEN part = 'pace' THEN 'degraded_hardware' WHEN NOT is_explained THEN 'undetermined'
    ELSE classify_bottleneck(NULL, NULL, extra_us, 0, NULL, NULL, 0, {
      uneven_load: CASE WHEN more_calls_us > slower_us THEN more_calls_us END,
      dynamic_shape: CASE WHEN has_shapes AND other_shapes_us > slower_us THEN other_shapes_us END,
      -- Without a pace, longer calls may be larger calls. Only the clock can then tell.
      degraded_hardware: CASE WHEN is_throttled AND NOT has_pace THEN slower_us END
    })['reason'] END AS reason
  FROM clocked
)
SELECT c.scope, c.part, c.rank, c.peer, reason, CASE WHEN is_explained THEN top_op END AS culprit, c.part = 'load' AND is_routed AS is_routed,
  CASE WHEN reason = 'undetermined' AND is_explained AND (is_routed OR has_pace) THEN 'unseen_work' END AS filler,
  concat_ws(' ',
    say(CASE WHEN reason IN ('uneven_load', 'dynamic_shape') THEN 'why.' || reason WHEN reason <> 'undetermined' THEN NULL
      WHEN NOT is_explained THEN 'why.unexplained' WHEN is_routed OR has_pace THEN 'why.unseen_work' ELSE 'why.no_shapes' END,
      rank => c.rank, peer, own_calls, peer_calls, other_shapes_us),
    say(CASE WHEN is_throttled THEN 'why.throttled' END, lowest_mhz, peer_mhz),
    say(CASE WHEN reason IN ('dynamic_shape', 'stage_imbalance') AND 2 * d.extra_us >= c.extra_us THEN 'why.dimension' END,
      dimension, share => least(d.extra_us / c.extra_us, 1), rank => c.rank, peer),
    say(CASE WHEN is_explained THEN 'why.top_op' END, top_op, top_us)) AS detail
FROM classified c LEFT JOIN dimensions d ON d.scope = c.scope AND d.part = c.part AND d.rank = c.rank AND d.place = 1
