-- What tells stages apart when only some ranks or files were captured: the order of a rank's sends and receives,
-- its place in their group, how many collectives it makes, and which op types it runs. A slow card changes none of these.
--
-- @columns rank BIGINT, signature TEXT, program TEXT
-- The ranks whose stage the metadata does not give, and that may be in a pipeline.
WITH unplaced AS (
  SELECT rank
  FROM _capture CROSS JOIN _ranks
  WHERE NOT stages_are_given AND (has_pipeline OR ranks_with_calls = 0)
),
first_steps AS (
  SELECT rank, max(step) AS step FROM _call_totals WHERE rank IN (SELECT rank FROM unplaced) GROUP BY rank
),
calls AS (
  SELECT c.rank, count(*) AS calls, first_value(c.group_id ORDER BY c.ordinal) FILTER (WHERE c.is_p2p) AS group_id,
    sum(CASE c.role WHEN 'send' THEN 1 WHEN 'receive' THEN 2 WHEN 'exchange' THEN 3 ELSE 0 END
      * (c.ordinal + 1) * (c.ordinal + 1)) AS pattern
  FROM first_steps f JOIN _calls c ON c.rank = f.rank AND c.step = f.step
  GROUP BY c.rank
),
places AS (
  SELECT c.rank, min(g.group_rank) AS place
  FROM calls c JOIN comm_groups g ON g.group_id = c.group_id AND g.rank = c.rank
  GROUP BY c.rank
),
-- In a group of the whole job, a rank's place says nothing about its stage.
world AS (
  SELECT coalesce(bool_and(place = rank), true) AS is_world FROM places
),
ops AS (
  SELECT rank, array_to_string(array_sort(array_agg(DISTINCT op_type)), ',') AS op_types, sum(total_us) AS total_us
  FROM all_steps.op_statistic
  WHERE rank IN (SELECT rank FROM unplaced)
  GROUP BY rank
),
receiving AS (
  SELECT rank, max(bubble_us) > 0 AS receives, sum(computing_us) AS computing_us FROM _summaries GROUP BY rank
),
everywhere AS (
  SELECT bool_and(coalesce(o.total_us >= $whole_share * r.computing_us, false)) AS all_have_ops FROM receiving r LEFT JOIN ops o ON o.rank = r.rank
)
SELECT r.rank, concat_ws('/', c.calls, c.pattern, CASE WHEN NOT is_world THEN p.place END, r.receives,
  CASE WHEN all_have_ops AND is_world THEN o.op_types END) AS signature, concat(c.calls, '/') || CASE WHEN all_have_ops THEN o.op_types END AS program
FROM world CROSS JOIN everywhere CROSS JOIN receiving r
JOIN unplaced u ON u.rank = r.rank
LEFT JOIN calls c ON c.rank = r.rank
LEFT JOIN places p ON p.rank = r.rank
LEFT JOIN ops o ON o.rank = r.rank
