-- Usual rates that were assumed, or are not known.
--
-- @into _unchecked
WITH used AS (
  SELECT t.transport, upper(chip) AS chip, is_assumed, usual_rate / 1e3 AS gb_s
  FROM (SELECT DISTINCT transport FROM _link_steps) t LEFT JOIN _usual_rates u ON u.transport = t.transport
)
SELECT 6 AS place, say(CASE WHEN count(gb_s) = 0 THEN 'unchecked.no_rate' WHEN bool_or(is_assumed) THEN 'unchecked.chip' END,
  transports => array_sort(array_agg(transport)), chip => max(chip), rates => array_sort(array_agg(concat(transport, ' ', CAST(gb_s AS BIGINT))))) AS text
FROM used
GROUP BY gb_s IS NULL
