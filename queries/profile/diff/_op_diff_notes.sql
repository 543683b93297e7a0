-- What `op-diff` compared.
SELECT * FROM _diff_notes(cause => 'compute')
