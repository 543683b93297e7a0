-- Each suspect with its reason. One whose files were not opened, or are missing, shares the reason of the others with
-- its cause if they agree. Ranks with one `fix` are one finding.
--
-- @columns rank BIGINT, stage BIGINT, steps BIGINT[], cause TEXT, reason TEXT, fix TEXT, excess_us DOUBLE, other_us DOUBLE,
--   is_waited_for BOOLEAN, peer BIGINT, culprit TEXT, filler TEXT, detail TEXT
WITH explained AS (
  SELECT s.*, r.peer, r.reason AS own_reason, r.culprit, r.filler, r.detail,
    min(r.reason) OVER (PARTITION BY s.cause) AS first_reason, max(r.reason) OVER (PARTITION BY s.cause) AS last_reason
  FROM _suspects s LEFT JOIN _reasons r ON r.scope = 'rank' AND r.rank = s.rank AND r.cause = s.cause
),
shared AS (
  SELECT *, coalesce(own_reason, CASE WHEN first_reason = last_reason THEN first_reason END, 'undetermined') AS reason FROM explained
)
SELECT rank, stage, steps, cause, reason, cause || '/' || reason AS fix, excess_us, other_us, is_waited_for, peer, culprit, filler, detail
FROM shared
