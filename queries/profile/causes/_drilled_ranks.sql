-- The only ranks whose detailed files are opened.
SELECT cause, rank FROM _candidates UNION SELECT cause, peer FROM _candidates
