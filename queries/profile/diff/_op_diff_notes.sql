-- What `op-diff` compared.
--
-- @columns note TEXT
SELECT * FROM _diff_notes(cause => 'compute')
