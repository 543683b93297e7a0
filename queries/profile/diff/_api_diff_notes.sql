-- What `api-diff` compared.
SELECT * FROM _diff_notes(cause => 'host_dispatch')
