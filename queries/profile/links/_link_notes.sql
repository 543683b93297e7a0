-- Keeps an empty list of slow links from reading as "all healthy" when there was nothing to judge.
--
-- @columns note TEXT
SELECT say('link.unjudged') AS note
FROM _links
HAVING count(*) = 0
