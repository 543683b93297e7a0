-- Keeps an empty list of slow links from reading as "all healthy" when there was nothing to judge.
SELECT 'not checked: there is no link data on messages large enough to judge by; it needs Level1 or above' AS note
FROM _links
HAVING count(*) = 0
