-- The collectives of the default group in which no further rank can have had a part, although no file records that group's size.
--
-- @columns link BIGINT
WITH
calls AS (
  SELECT
    link, operation, members, sent, received,
    CASE WHEN sent LIKE 'torch.float16%' OR sent LIKE 'Float16%' THEN 65504 ELSE 3.39e38 END AS largest_number,
    TRY_CAST(split_part(sent, ' ', -4) AS DOUBLE) AS sent_max, TRY_CAST(split_part(sent, ' ', -3) AS DOUBLE) AS sent_min,
    TRY_CAST(split_part(sent, ' ', -2) AS DOUBLE) AS sent_mean, TRY_CAST(split_part(received, ' ', -2) AS DOUBLE) AS received_mean
  FROM _dump_linked
  WHERE role = 'collective' AND group_size IS NULL AND channel LIKE 'world %' AND members > 1
),
links AS (
  SELECT
    link,
    -- A list has a tensor for each rank.
    operation IN ('all_gather', 'gather', 'all_to_all', 'scatter', 'reduce_scatter')
      AND max(cardinality(string_to_array(CASE WHEN operation LIKE '%scatter' THEN sent ELSE received END, ';'))) = members AS lists_all,
    -- The sum leaves no room for a further term like the others.
    CASE WHEN operation IN ('all_reduce', 'reduce') AND min(abs(sent_mean)) > 0 AND NOT isnan(0 * (sum(sent_mean) - max(received_mean)))
      THEN abs(sum(sent_mean) - max(received_mean)) < $sum_tolerance * min(abs(sent_mean)) END AS adds_up,
    operation LIKE '%reduce%' AND greatest(sum(sent_max), -sum(sent_min)) > max(largest_number) AND NOT isnan(0 * sum(sent_mean))
      AND bool_or(abs(received_mean) = 'inf'::DOUBLE) AS overflows_by_itself
  FROM calls GROUP BY link, operation, members HAVING count(*) = members
),
-- One sum among many may add up by chance.
judged AS (SELECT *, bool_or(lists_all) OVER () OR avg(CAST(adds_up AS INT)) OVER () >= $share_adding_up AS size_is_shown FROM links)
SELECT link FROM judged WHERE size_is_shown OR overflows_by_itself
