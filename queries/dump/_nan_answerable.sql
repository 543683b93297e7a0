-- One row, or an error where no origin was found in dumps that would not show one.
--
-- @columns found BIGINT
SELECT found FROM _nan_blind CROSS JOIN (SELECT count(*) AS found FROM _nan_origins)
WHERE fail_with(CASE WHEN found = 0 AND why IS NOT NULL THEN say('dump.cannot_tell', why) END)
