-- The first call of each rank and step to have a non-finite value from ranks that were not dumped, with the receiving call that it came by.
--
-- @columns turn BIGINT, step BIGINT, rank BIGINT, position BIGINT, link BIGINT, sender BIGINT
SELECT t.turn, t.step, t.rank, first_value(c.position ORDER BY c.position DESC, c.entry) AS position,
  first_value(c.link ORDER BY c.position DESC, c.entry) AS link, first_value(c.sender ORDER BY c.position DESC, c.entry) AS sender
FROM (
  SELECT *, row_number() OVER (PARTITION BY step, rank ORDER BY turn) AS nth FROM _nan_trace WHERE turn = origin AND cause = 'peer not dumped'
) t
JOIN _dump_exchanges c ON c.step = t.step AND c.rank = t.rank
WHERE t.nth = 1 AND c.lacks_sender AND CASE WHEN t.arrived THEN c.link = t.link ELSE NOT c.is_recorded AND c.position < t.position END
GROUP BY t.turn, t.step, t.rank
