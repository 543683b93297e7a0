-- Each fix with what it saves of a step. A replay says so where all of the job's kernels are on record.
-- Otherwise the bound is the most that it takes off any sampled rank.
--
-- @columns kind TEXT, culprit TEXT, ranks BIGINT[], rank BIGINT, step_us DOUBLE, evidence TEXT, remedy TEXT, source TEXT, op_types TEXT[],
--   shapes TEXT[], doubts BIGINT, us DOUBLE, is_upper_bound BOOLEAN
WITH spread AS (
  SELECT w.* EXCLUDE (rank), i.rank FROM _worthwhile w JOIN _stand_ins i ON i.sample = w.rank WHERE change IS NOT NULL
),
changes AS (
  SELECT fix, change, rank, amount FROM spread WHERE op_types IS NULL AND role IS NULL
  UNION ALL BY NAME
  SELECT fix, change, rank, amount, unnest(op_types) AS op, unnest(shapes) AS detail FROM spread WHERE op_types IS NOT NULL
  UNION ALL BY NAME
  SELECT fix, change, s.rank, own_us AS amount, r.kind AS op, group_id AS detail FROM spread s JOIN _call_roles r ON r.rank = s.rank AND r.role = s.role
),
prices AS (
  SELECT price_fixes(track, fix, NULL, change, rank, NULL, amount, detail, op) OVER () AS p
  FROM (
    SELECT track FROM _model WHERE (SELECT bool_or(is_whole AND has_all_kernels) FROM _replayable CROSS JOIN _worthwhile)
    UNION ALL BY NAME
    SELECT * FROM changes)
),
concerned AS (
  SELECT fix, array_sort(array_agg(DISTINCT i.rank)) AS ranks
  FROM (SELECT fix, rank FROM _worthwhile WHERE is_priced IS NOT TRUE QUALIFY 4 * us >= max(us) OVER (PARTITION BY fix)) w JOIN _stand_ins i ON i.sample = w.rank
  GROUP BY fix
),
worst AS (
  SELECT * FROM _worthwhile QUALIFY row_number() OVER (PARTITION BY fix ORDER BY round(us) DESC, rank) = 1
)
SELECT kind, culprit, coalesce(c.ranks, w.ranks) AS ranks, rank, step_us, evidence, remedy, source, op_types, shapes, coalesce(doubts, 0) AS doubts,
  CASE WHEN is_priced THEN us * verdict_steps / steps ELSE least(us, CASE WHEN p.error <= $sound_replay THEN p.saved_us / steps END) END AS us,
  coalesce(is_ideal, false) OR NOT coalesce(is_priced, p.error <= $sound_replay, false) AS is_upper_bound
FROM worst w LEFT JOIN concerned c ON c.fix = w.fix LEFT JOIN (SELECT p FROM prices WHERE p IS NOT NULL) ON p.fix = w.fix
CROSS JOIN (SELECT steps AS verdict_steps FROM _step_time)
