-- The captured members of the groups that lack a member, or may. Waiting between stages is normal, so only groups within one stage count.
--
-- @columns rank BIGINT, group_id TEXT, has_links BOOLEAN
WITH groups AS (
  SELECT c.group_id, max(c.members) AS members, max(c.calls) AS calls, count(DISTINCT g.stage) AS stages
  FROM _call_totals c JOIN _stages g ON g.rank = c.rank
  WHERE NOT c.is_p2p
  GROUP BY c.group_id
),
incomplete AS (
  SELECT c.group_id, has_links
  FROM _capture CROSS JOIN groups c LEFT JOIN _groups g ON g.group_id = c.group_id
  WHERE (ranks_with_calls < job_ranks OR NOT size_is_known)
    AND CASE WHEN g.listed OR has_links THEN c.members < g.size ELSE true END
    AND (NOT has_pipeline OR c.stages = 1 AND
      CASE WHEN g.role IS NULL THEN c.calls >= 8 OR c.members > 1 AND g.size * 2 <= job_ranks
        ELSE g.role IN ('tp', 'dp', 'dp_cp', 'cp', 'ep', 'exp', 'tp_exp', 'dp_modulo_exp', 'dp_modulo_exp_cp') END)
)
SELECT DISTINCT c.rank, i.group_id, has_links FROM incomplete i JOIN _call_totals c ON c.group_id = i.group_id
