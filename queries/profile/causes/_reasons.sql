-- What looking into a rank found, for both causes.
SELECT scope, rank, peer, cause, reason, culprit, filler, detail FROM _host_reasons
UNION ALL
SELECT scope, rank, peer, cause, reason, culprit, filler, detail FROM _compute_reasons
