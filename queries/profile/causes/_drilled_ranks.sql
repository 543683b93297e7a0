-- The only ranks whose detailed files are opened.
--
-- @columns cause TEXT, rank BIGINT
SELECT cause, rank FROM _candidates UNION SELECT cause, peer FROM _candidates
