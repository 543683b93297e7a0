-- For each figure, the part that moved most in the direction of its change, in words, with the largest thing in that part.
-- An op type counts whole unless one shape holds most of its change. Waiting counts as one part.
--
-- @columns figure TEXT, part TEXT, cause TEXT
WITH parts AS (
  SELECT p.figure, CASE WHEN p.part = 'pipeline_wait' OR p.part = 'transfer' AND holds_transfers THEN 'peer_wait' ELSE p.part END AS part,
    sum(new_share_us - old_share_us) AS part_us, max(old_us) AS old_us,
    max(CASE WHEN change < 0 THEN -1 ELSE 1 END) AS direction
  FROM _part_changes p JOIN _time_figures t ON t.figure = p.figure LEFT JOIN _late_ranks w ON w.figure = p.figure
  GROUP BY 1, 2
),
largest AS (
  SELECT * FROM parts QUALIFY row_number() OVER (PARTITION BY figure ORDER BY direction * part_us DESC, part) = 1
),
details AS (
  SELECT d.figure, d.kind, name, shapes, module, how, direction * change_us AS us,
    sum(direction * change_us) OVER named AS name_us, sum(old_calls) OVER named AS old_calls, sum(new_calls) OVER named AS new_calls,
    count(*) OVER named AS variants
  FROM _detail_changes d JOIN largest l ON l.figure = d.figure
  WHERE part = CASE d.kind WHEN 'kernel' THEN 'compute' WHEN 'op' THEN 'compute' WHEN 'collective' THEN 'transfer' WHEN 'api' THEN 'host' WHEN 'host_op' THEN 'host' END
  WINDOW named AS (PARTITION BY d.figure, d.kind, name)
),
top AS (
  SELECT *, shapes IS NOT NULL AND variants > 1 AND us >= $most_of_loss * name_us AS is_one_shape FROM details
  QUALIFY row_number() OVER (PARTITION BY figure ORDER BY round(name_us) DESC, name, round(us) DESC, shapes, module) = 1
),
worded AS (
  SELECT l.*, t.name, t.shapes, is_one_shape, ranks, w.part AS late_part, w.change_us AS late_us, op_type, is_outside, t.old_calls, t.new_calls,
    least(CASE WHEN is_one_shape THEN t.us ELSE name_us END, direction * part_us) AS detail_us,
    CASE WHEN is_one_shape OR variants = 1 THEN how WHEN t.new_calls > $more_syncs * t.old_calls THEN 'more_calls' WHEN direction > 0 THEN 'slower' ELSE 'faster' END AS how,
    coalesce(name_us >= $explains * direction * part_us, false) AS is_explained
  FROM largest l LEFT JOIN top t ON t.figure = l.figure LEFT JOIN _late_ranks w ON w.figure = l.figure
)
SELECT figure, part, concat(
    say('change.part', points => 100 * abs(part_us) / old_us, part => say(CASE WHEN part = 'peer_wait' AND direction > 0 AND is_outside THEN 'change.outside'
      WHEN part = 'peer_wait' AND direction > 0 AND ranks IS NOT NULL THEN 'change.waiting_for' ELSE 'part.' || part END, ranks)),
    say(CASE WHEN part = 'peer_wait' AND direction > 0 THEN 'lateness.' || late_part END, late_us,
      op => say(CASE WHEN op_type IS NOT NULL THEN 'change.most_in' END, op_type)),
    say(CASE WHEN is_explained THEN 'change.detail' END, points => 100 * detail_us / old_us, how => say('how.' || how, old_calls, new_calls),
      what => CASE WHEN is_one_shape THEN say('change.at_shape', name, shapes) ELSE name END)) AS cause
FROM worded
