-- `step-summary`, from the rank with the most excess down.
SELECT * FROM step_summary ORDER BY computing_excess_ms + host_excess_ms DESC NULLS LAST, rank
