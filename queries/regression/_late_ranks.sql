-- For each figure, the rank that the others newly wait for, with the part of its own work that grew, and its kernel that grew most.
-- It is the one whose own work grew most against its peers'. Where none grew enough, all may be late in turn; else the waits say who came last.
-- A wait that passes along a ring is booked as transfer, so a rank that grew by that much too `holds_transfers`.
--
-- @columns figure TEXT, ranks BIGINT[], part TEXT, holds_transfers BOOLEAN, change_us DOUBLE, op_type TEXT, is_outside BOOLEAN
WITH own AS (
  SELECT figure, rank, part, change_us, change_us - faster_half_median(change_us) OVER (PARTITION BY figure, part) AS extra_us
  FROM _part_changes WHERE part IN ('compute', 'host') AND change_us IS NOT NULL
),
waiting AS (
  SELECT figure, sum(new_share_us - old_share_us) FILTER (WHERE part <> 'transfer') AS wait_us, sum(new_share_us - old_share_us) AS lost_us
  FROM _part_changes WHERE part NOT IN ('compute', 'host') GROUP BY figure
),
grown AS (
  SELECT o.*, most_us >= $most_of_loss * lost_us AS holds_transfers, array_agg(rank) FILTER (WHERE extra_us >= $near_worst * most_us) OVER (PARTITION BY o.figure, part) AS ranks
  FROM (SELECT *, max(extra_us) OVER (PARTITION BY figure, part) AS most_us FROM own) o JOIN waiting w ON w.figure = o.figure CROSS JOIN _both_facts
  WHERE pairs_ranks AND most_us >= $near_worst * wait_us AND most_us > 0
  QUALIFY row_number() OVER (PARTITION BY o.figure ORDER BY round(extra_us) DESC, rank, part) = 1
),
kernels AS (
  SELECT k.figure, name FROM _kernel_changes k JOIN grown g ON g.figure = k.figure AND g.rank = k.rank AND g.part = 'compute' WHERE NOT is_call
  GROUP BY k.figure, name
  QUALIFY row_number() OVER (PARTITION BY k.figure ORDER BY sum(CASE WHEN is_new THEN us ELSE -us END) DESC, name) = 1
),
in_turn AS (
  SELECT figure, part FROM own JOIN waiting USING (figure) GROUP BY figure, part HAVING sum(change_us) >= $near_worst * max(wait_us)
  QUALIFY row_number() OVER (PARTITION BY figure ORDER BY sum(change_us) DESC, part) = 1
),
came_last AS (
  SELECT rank, sum(us) AS us FROM (SELECT rank, us FROM _run_waits UNION ALL SELECT rank, -us FROM baseline._run_waits) GROUP BY rank ORDER BY us DESC, rank LIMIT 1
)
SELECT w.figure, CASE WHEN g.rank IS NOT NULL THEN array_sort(ranks) WHEN t.part IS NULL AND c.rank IS NOT NULL THEN [c.rank] END AS ranks,
  coalesce(g.part, t.part || '_in_turn') AS part, coalesce(holds_transfers, false) AS holds_transfers, g.change_us, k.name AS op_type,
  coalesce(g.part, t.part) IS NULL AND c.rank IS NULL AND (c.us IS NOT NULL OR ranks_captured < job_ranks) AS is_outside
FROM waiting w LEFT JOIN grown g ON g.figure = w.figure LEFT JOIN kernels k ON k.figure = w.figure LEFT JOIN in_turn t ON t.figure = w.figure
LEFT JOIN came_last c ON c.us >= $explains * wait_us
CROSS JOIN (SELECT ranks AS ranks_captured, job_ranks FROM _capture)
