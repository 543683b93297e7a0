-- What looking into a rank found, for both causes.
--
-- @columns scope TEXT, rank BIGINT, peer BIGINT, cause TEXT, reason TEXT, culprit TEXT, filler TEXT, detail TEXT
SELECT scope, rank, peer, cause, reason, culprit, filler, detail FROM _host_reasons
UNION ALL
SELECT scope, rank, peer, cause, reason, culprit, filler, detail FROM _compute_reasons
