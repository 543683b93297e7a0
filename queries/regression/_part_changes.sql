-- Each part of the budget on each rank, in both runs. The shares, summed over ranks and parts, add up to the figure.
--
-- @columns figure TEXT, rank BIGINT, place BIGINT, part TEXT, old_share_us DOUBLE, new_share_us DOUBLE, change_us DOUBLE
SELECT figure, rank, place, part, sum(CASE WHEN is_new THEN 0 ELSE weight * us END) AS old_share_us, sum(CASE WHEN is_new THEN weight * us ELSE 0 END) AS new_share_us,
  sum(weight * us) FILTER (WHERE is_new) / sum(weight) FILTER (WHERE is_new) - sum(weight * us) FILTER (WHERE NOT is_new) / sum(weight) FILTER (WHERE NOT is_new) AS change_us
FROM (
  SELECT *, [compute_us, transfer_us, peer_wait_us, pipeline_wait_us, host_us][place] AS us
  FROM _like_iterations CROSS JOIN (VALUES (1, 'compute'), (2, 'transfer'), (3, 'peer_wait'), (4, 'pipeline_wait'), (5, 'host')) AS parts(place, part))
GROUP BY figure, rank, place, part
