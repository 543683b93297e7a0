-- Each suspect with its reason. One that was not looked into, or whose files are missing, shares the reason of the others
-- if they agree. Ranks with one `fix` are one finding.
--
-- @columns rank BIGINT, stage BIGINT, part TEXT, cause TEXT, parts TEXT[], steps BIGINT[], rounds BIGINT, judged_steps BIGINT,
--   judged_rounds BIGINT, excess_us DOUBLE, other_us DOUBLE, is_waited_for BOOLEAN, place UInt64, peer BIGINT, culprit TEXT, filler TEXT,
--   detail TEXT, is_routed BOOLEAN, reason TEXT, fix TEXT
WITH explained AS (
  SELECT s.*, r.peer, r.culprit, r.filler, r.detail, coalesce(r.is_routed, bool_and(r.is_routed) OVER alike, false) AS is_routed,
    coalesce(r.reason, CASE WHEN s.part = 'pace' THEN 'degraded_hardware' WHEN min(r.reason) OVER alike = max(r.reason) OVER alike
      THEN min(r.reason) OVER alike END, 'undetermined') AS reason
  FROM _suspects s LEFT JOIN _reasons r ON r.scope = 'rank' AND r.rank = s.rank
  WINDOW alike AS (PARTITION BY s.part)
)
SELECT *, cause || '/' || reason AS fix FROM explained
