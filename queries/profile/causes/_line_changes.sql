-- The line of the user's code at which a rank loses most against its peer: in its card's gaps, or in the kernels that it launches.
-- `source` is NULL where no line holds enough of the excess, and there is no row without stacks.
--
-- @columns scope TEXT, part TEXT, rank BIGINT, peer BIGINT, source TEXT, op TEXT, extra_us DOUBLE
WITH gaps AS (
  SELECT rank, g.step AS step, g.start_ns AS start_ns, g.end_ns AS end_ns
  FROM (SELECT rank, unnest(gaps_of(track)) AS g FROM _model WHERE rank IN (SELECT unnest([rank, peer]) FROM _line_pairs WHERE part = 'host'))
),
events AS (
  SELECT rank, CASE WHEN name LIKE 'Dequeue%' THEN 1 ELSE 2 END AS layer, start_ns, end_ns,
    coalesce(outer_op, name) AS op, own_frame(stack, $framework_frames, $installed_frames) AS source
  FROM summaries.framework_ops
  WHERE rank IN (SELECT unnest([rank, peer]) FROM _line_pairs WHERE part = 'host') AND stack IS NOT NULL
  UNION ALL BY NAME
  SELECT rank, 0 AS layer, start_ns, end_ns FROM gaps
),
times AS (
  SELECT rank, true AS is_host, op, source, claim_time(layer, start_ns, end_ns) OVER (PARTITION BY rank) / 1e3 AS us FROM events
  UNION ALL
  SELECT rank, false, outer_op, own_frame(stack, $framework_frames, $installed_frames), duration_us
  FROM summaries.launches
  WHERE rank IN (SELECT unnest([rank, peer]) FROM _line_pairs WHERE part = 'load') AND kind = 'kernel' AND stack IS NOT NULL
),
totals AS (
  SELECT t.rank, is_host, source, op, sum(us) / max(steps) AS us
  FROM times t JOIN _healthy_ranks h ON h.rank = t.rank
  WHERE source IS NOT NULL
  GROUP BY t.rank, is_host, source, op
),
compared AS (
  SELECT scope, part, p.rank, peer, source, first_value(op ORDER BY t.rank = p.rank DESC, us DESC, op) AS op,
    sum(CASE WHEN t.rank = p.rank THEN us ELSE -us END) AS extra_us, max(CASE WHEN step IS NULL THEN excess_us ELSE excess_us / s.steps END) AS excess_us,
    bool_or(bool_or(t.rank = peer)) OVER (PARTITION BY scope, part) AS has_peer
  FROM _step_time s CROSS JOIN _line_pairs p JOIN totals t ON t.rank IN (p.rank, p.peer) AND is_host = (part = 'host')
  WHERE part <> 'pace'
  GROUP BY scope, part, p.rank, peer, source
)
SELECT scope, part, rank, peer, CASE WHEN has_peer AND extra_us >= $gap_explains * excess_us THEN source END AS source, op, least(extra_us, excess_us) AS extra_us
FROM compared
QUALIFY row_number() OVER (PARTITION BY scope, part ORDER BY round(extra_us) DESC, source) = 1
