-- Time in which a card waits for its host, where nothing on record says why.
--
-- @into _opportunities
SELECT 'host_bound' AS kind, rank, us, say('opportunity.host_bound', rank, us) AS evidence, say('remedy.host_bound') AS remedy, 1 AS doubts
FROM _host_causes(for_verdict => false)
WHERE cause = 'unknown'
