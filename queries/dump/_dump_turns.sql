-- What pairs a node of either run when the two number or name their calls differently: which it is of those that are alike.
--
-- `spelling` leaves out what two frameworks spell differently: `Cell` and `Module`, `Mint` and `Torch`, and classes.
-- Under exact pairing only an API that one run calls more often has rows. Its `turn` says which of the calls from its line and module it is.
-- `rank` is always that of this run, so that `@by-rank` never parts two single ranks whose numbers differ.
--
-- @by-rank
-- @columns is_baseline BOOLEAN, step BIGINT, rank BIGINT, own_rank BIGINT, position BIGINT, turn TEXT
WITH
counts AS (SELECT step, rank, api, count(*) AS calls FROM _dump_scopes GROUP BY ALL),
baseline_counts AS (SELECT step, rank, api, count(*) AS calls FROM baseline._dump_scopes GROUP BY ALL),
uneven AS (
  SELECT s.step, s.rank, s.baseline_step, s.baseline_rank, here.api
  FROM _dump_sides s
  JOIN counts here ON here.step = s.step AND here.rank = s.rank
  JOIN baseline_counts there ON there.step = s.baseline_step AND there.rank = s.baseline_rank AND there.api = here.api
  WHERE here.calls <> there.calls
),
nodes AS (
  SELECT false AS is_baseline, n.*, u.api IS NOT NULL AS is_uneven
  FROM uneven u RIGHT JOIN _dump_scopes n ON n.step = u.step AND n.rank = u.rank AND n.api = u.api
  UNION ALL
  SELECT true, n.*, u.api IS NOT NULL
  FROM uneven u RIGHT JOIN baseline._dump_scopes n ON n.step = u.baseline_step AND n.rank = u.baseline_rank AND n.api = u.api
),
spelled AS (
  SELECT
    *, pairing = 'ported' OR pairing = 'fuzzy' AND kind <> 'api' AS is_by_step, substr(source, strpos(source, ': ')) AS code,
    concat_ws(
      ' ', kind, CASE WHEN kind <> 'api' OR prefix = 'Tensor' THEN kind WHEN prefix LIKE '%Distributed' THEN 'Distributed' ELSE 'function' END,
      name, direction, CASE WHEN kind <> 'api' THEN coalesce(call_index, 0) END
    ) AS spelling
  FROM _dump_method CROSS JOIN nodes
  WHERE pairing <> 'exact' OR is_uneven AND kind = 'api'
),
grouped AS (
  SELECT
    is_baseline, step, rank, position,
    CASE
      WHEN is_by_step THEN spelling WHEN pairing = 'fuzzy' THEN concat_ws(' ', caller, spelling)
      WHEN pairing = 'mapped' THEN concat_ws(' ', kind, direction) ELSE coalesce(code, '')
    END AS label,
    CASE pairing WHEN 'mapped' THEN scope WHEN 'exact' THEN concat_ws(' ', api, caller) END AS place,
    CASE WHEN NOT is_by_step THEN call_index WHEN kind = 'api' AND direction = 'backward' THEN -position END AS forward_order
  FROM spelled
)
SELECT
  is_baseline, step, coalesce(s.rank, g.rank) AS rank, g.rank AS own_rank, position,
  concat(label, ' ', row_number() OVER (PARTITION BY is_baseline, step, g.rank, label, place ORDER BY forward_order, position)) AS turn
FROM (SELECT DISTINCT rank, baseline_rank FROM _dump_sides WHERE rank <> baseline_rank) s
RIGHT JOIN grouped g ON g.is_baseline AND g.rank = s.baseline_rank
