-- Who waited for whom and how long, by group and step, followed back to the rank that was late by its own doing.
-- Some waiting between pipeline stages is by design.
--
-- @param  min_wait_ms DOUBLE = 0.5 Leave out rows with less waiting.
-- @column step          BIGINT   Training step; NULL if the job marked none.
-- @column group_id      TEXT     The group's hash; the op type of a fused kernel; or `barrier` for a wait between hosts.
-- @column role          TEXT     Its role, such as `dp`; NULL without metadata.
-- @column late_rank     BIGINT   The member that arrived last; NULL for one that was not captured and cannot be named.
-- @column origin_rank   BIGINT   The rank whose own work made it late; `late_rank` itself unless that is a victim.
-- @column waiting_ranks BIGINT[] The members that waited.
-- @column calls         BIGINT   In how many calls.
-- @column wait_ms       DOUBLE   The longest wait in each of those calls, added up.
-- @column is_captured   BOOLEAN  False where the late rank is outside the capture.
WITH matches AS (
  SELECT step, group_id, last_rank, origin_rank, match_id, max(wait_us) AS wait_us, array_agg(rank) AS ranks
  FROM _origins
  WHERE rank <> last_rank
  GROUP BY step, group_id, last_rank, origin_rank, match_id
),
outside AS (
  SELECT w.step, w.group_id, c.rank AS last_rank, CASE WHEN c.is_sure THEN c.rank END AS origin_rank, w.late_us, m.ranks
  FROM _outside_waits w
  JOIN (SELECT match_id, array_agg(rank) AS ranks FROM _calls WHERE match_id IN (SELECT match_id FROM _outside_waits) GROUP BY match_id) m
    ON m.match_id = w.match_id
  LEFT JOIN _outside_culprit c ON c.group_id = w.group_id
),
waits AS (
  SELECT step, group_id, last_rank, origin_rank, wait_us, ranks, true AS is_captured FROM matches
  UNION ALL
  SELECT *, false FROM outside
)
SELECT nullif(w.step, -1) AS step, w.group_id, g.role, last_rank AS late_rank, origin_rank,
  array_sort(array_distinct(flatten(array_agg(ranks)))) AS waiting_ranks, count(*) AS calls,
  round(sum(wait_us) / 1e3, 3) AS wait_ms, is_captured
FROM waits w LEFT JOIN _groups g ON g.group_id = w.group_id
GROUP BY w.step, w.group_id, g.role, last_rank, origin_rank, is_captured
HAVING sum(wait_us) >= $min_wait_ms * 1e3
ORDER BY wait_ms DESC, step, w.group_id, late_rank, origin_rank, is_captured
