-- How the two runs differ in what they recorded, and so what was not compared.
--
-- @column text TEXT One difference.
SELECT text FROM (
  SELECT unnest([
    say(CASE WHEN n.job_ranks <> o.job_ranks AND have_data THEN 'change.world_size' WHEN pairs_ranks AND n.ranks <> o.ranks THEN 'change.shared_ranks' END,
      new => n.job_ranks, old => o.job_ranks),
    say(CASE WHEN n.level <> o.level THEN 'change.level' END, new => n.level, old => o.level),
    say(CASE WHEN blurs_waits THEN 'change.blurred' END),
    say(CASE WHEN n.is_traced <> o.is_traced THEN 'change.traced' END, run => say(CASE WHEN n.is_traced THEN 'compare.this_run' ELSE 'compare.baseline' END)),
    say(CASE WHEN NOT is_port THEN NULL WHEN ops > 0 THEN 'change.port' ELSE 'change.port_without_ops' END)]) AS text
  FROM _both_facts CROSS JOIN _run_facts n CROSS JOIN baseline._run_facts o CROSS JOIN (SELECT count(*) AS ops FROM _detail_changes WHERE kind = 'op'))
WHERE text IS NOT NULL
