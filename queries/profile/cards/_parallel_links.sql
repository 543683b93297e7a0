-- The share of a call's summed link time that it really takes, in groups whose links are seen to work in parallel:
-- there, the sum exceeds some call's duration, and each transport takes its slowest link's time.
--
-- @columns group_id TEXT, kind TEXT, share DOUBLE
WITH transports AS (
  SELECT group_id, kind, rank, step, max(transit_us) AS slowest_us, sum(transit_us) AS all_us, count(*) AS links
  FROM _link_steps
  WHERE rank IN (SELECT rank FROM _incomplete_groups)
  GROUP BY group_id, kind, rank, step, transport
),
members AS (
  SELECT group_id, kind, sum(slowest_us) / sum(all_us) AS share, sum(links) AS links
  FROM transports
  GROUP BY group_id, kind, rank, step
),
parallel AS (
  SELECT DISTINCT group_id FROM _calls WHERE rank IN (SELECT rank FROM _incomplete_groups) AND link_us > duration_us
)
-- A member that has no link to some others also waits for a phase between hosts that it may not record.
SELECT m.group_id, kind, least(max(share * CASE WHEN links < g.size - 1 THEN 2 ELSE 1 END), 1) AS share
FROM parallel p JOIN members m ON m.group_id = p.group_id LEFT JOIN _groups g ON g.group_id = m.group_id
GROUP BY m.group_id, kind
