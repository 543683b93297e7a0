-- What `api-diff` compared.
--
-- @columns note TEXT
SELECT * FROM _diff_notes(cause => 'host_dispatch')
