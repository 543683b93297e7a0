-- What `slow-card` finds, at its own price: slow cards and links, small packets, uneven stages and uneven work.
-- Its findings on all hosts are left to the checks here.
--
-- @into _opportunities
SELECT CASE WHEN reason IN ('small_packets', 'unaligned', 'stage_imbalance') THEN reason WHEN scope = 'link' THEN 'slow_link'
    WHEN scope = 'rank' THEN 'slow_card' ELSE 'uneven_work' END AS kind,
  coalesce(culprit, nullif(reason, 'undetermined')) AS culprit, ranks, lost_us AS us, evidence, advice AS remedy, true AS is_priced, is_upper_bound AS is_ideal,
  CASE confidence WHEN 'high' THEN 0 WHEN 'medium' THEN 1 ELSE 3 END AS doubts
FROM _findings
WHERE (is_finding OR reason IN ('small_packets', 'unaligned')) AND (blames OR cause <> 'host_dispatch' OR topic = 'moving_host')
