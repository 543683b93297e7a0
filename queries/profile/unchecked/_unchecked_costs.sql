-- Costs that could not be replayed, and slow ranks that cost too little.
--
-- @into _unchecked
SELECT DISTINCT 8 AS place, say(CASE WHEN is_finding AND lacks_replay THEN 'unchecked.plain_cost'
  WHEN NOT is_finding AND NOT is_certain AND scope = 'rank' THEN 'unchecked.cheap' END, ranks, excess_us) AS text
FROM _findings
