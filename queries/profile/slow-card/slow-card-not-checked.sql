-- What the capture does not allow to be checked, and why.
--
-- @column text TEXT One limit of this report.
SELECT text FROM _unchecked WHERE text IS NOT NULL ORDER BY place, text
