-- Totals that `--steps` cannot narrow.
--
-- @into _unchecked
SELECT 15 AS place, say(CASE WHEN $is_narrowed AND count(*) > 0 THEN 'unchecked.totals' END) AS text
FROM _reasons r
WHERE part = 'host' OR rank NOT IN (SELECT rank FROM _steps WHERE is_modelled)
