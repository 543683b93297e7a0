-- Where each rank's step goes, beside the reference of its pipeline stage. Figures are means over the rank's steps.
--
-- @column rank              BIGINT Global rank.
-- @column stage             BIGINT Its pipeline stage, given or inferred; 0 if there is no pipeline.
-- @column steps             BIGINT How many steps were captured.
-- @column step_ms           DOUBLE Computing + communication + waiting for the host; without the time between requests.
-- @column computing_ms      DOUBLE Time in compute kernels, less what fused ones wait for peers.
-- @column communication_ms  DOUBLE Communication that no kernel overlaps. Waiting is in it, so the slow rank has the least.
-- @column free_ms           DOUBLE Idle time, but for the lost part of preparing.
-- @column preparing_ms      DOUBLE From the host's start of the step to the card's first work, as far as the card is idle in it; NULL in old captures.
-- @column computing_excess_ms DOUBLE Computing above the median of the stage's faster half.
-- @column host_excess_ms    DOUBLE Free plus preparing above the same.
WITH steps AS (
  SELECT s.rank, s.stage, sum(span_us) AS span_us, sum(s.computing_us) AS computing_us, sum(s.waiting_us) AS waiting_us, sum(s.host_us) AS host_us,
    CASE WHEN max(preparing_us) IS NOT NULL THEN greatest(sum(s.host_us) - max(free_us), 0) END AS preparing_us,
    sum(c.computing_us - peer_computing_us) AS computing_excess_us, sum(c.host_us - peer_host_us) AS host_excess_us
  FROM _steps s LEFT JOIN _referred_steps c ON c.rank = s.rank AND c.step = s.step
  GROUP BY s.rank, s.stage, s.mark
)
SELECT rank, stage, count(*) AS steps, round(avg(span_us) / 1e3, 3) AS step_ms, round(avg(computing_us) / 1e3, 3) AS computing_ms,
  round(avg(waiting_us) / 1e3, 3) AS communication_ms, round(avg(host_us - coalesce(preparing_us, 0)) / 1e3, 3) AS free_ms,
  round(avg(preparing_us) / 1e3, 3) AS preparing_ms, round(avg(computing_excess_us) / 1e3, 3) AS computing_excess_ms,
  round(avg(host_excess_us) / 1e3, 3) AS host_excess_ms
FROM steps
GROUP BY rank, stage
ORDER BY rank
