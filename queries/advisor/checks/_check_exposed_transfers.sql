-- Transfers that no kernel covers, by parallel role.
--
-- @into _opportunities
WITH roles AS (
  SELECT rank, role, sum(exposed_us) AS us, sum(total_us) AS total_us, sum(calls) AS calls, bool_or(is_coarse) AS is_coarse,
    array_agg(kind ORDER BY exposed_us DESC, kind) AS kinds
  FROM _transfers
  GROUP BY rank, role
)
SELECT 'exposed_communication' AS kind, role AS culprit, rank, us, role, 'transfer less' AS change, true AS is_ideal, CAST(is_coarse AS BIGINT) AS doubts,
  say(CASE WHEN is_coarse THEN 'opportunity.transfers' WHEN 100 * (total_us - us) < total_us THEN 'opportunity.no_overlap' ELSE 'opportunity.exposed' END,
    rank, us, total_us, calls, kinds) AS evidence,
  say('overlap.' || role) AS remedy
FROM roles
UNION ALL BY NAME
SELECT 'exposed_communication' AS kind, rank, transfer_us AS us, 1 AS doubts, say('opportunity.summed_transfers', rank, transfer_us) AS evidence,
  say('overlap.unnamed') AS remedy
FROM _samples
WHERE rank NOT IN (SELECT rank FROM _transfers WHERE exposed_us IS NOT NULL)
