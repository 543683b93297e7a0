-- Without link data, having no slow link proves nothing.
--
-- @columns text TEXT
SELECT say('unchecked.links') AS text FROM _capture WHERE NOT has_links
