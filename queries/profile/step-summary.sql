-- Where each rank's step goes, beside the reference of its pipeline stage. Figures are means over the rank's steps.
--
-- @column rank              BIGINT Global rank.
-- @column stage             BIGINT Its pipeline stage, given or inferred; 0 if there is no pipeline.
-- @column steps             BIGINT How many steps were captured.
-- @column step_ms           DOUBLE Computing + communication + free + preparing.
-- @column computing_ms      DOUBLE Time in compute kernels.
-- @column communication_ms  DOUBLE Communication that no kernel overlaps. Waiting is in it, so the slow rank has the least.
-- @column free_ms           DOUBLE Gaps between the card's first and last work.
-- @column preparing_ms      DOUBLE From the host's start of the step to the card's first work; NULL in old captures.
-- @column computing_excess_ms DOUBLE Computing above the median of the stage's faster half.
-- @column host_excess_ms    DOUBLE Free plus preparing above the same.
SELECT s.rank, s.stage, count(*) AS steps, round(avg(s.span_us) / 1e3, 3) AS step_ms,
  round(avg(s.computing_us) / 1e3, 3) AS computing_ms, round(avg(s.waiting_us) / 1e3, 3) AS communication_ms,
  round(avg(s.free_us) / 1e3, 3) AS free_ms, round(avg(s.preparing_us) / 1e3, 3) AS preparing_ms,
  round(avg(c.computing_us - c.peer_computing_us) / 1e3, 3) AS computing_excess_ms,
  round(avg(c.host_us - c.peer_host_us) / 1e3, 3) AS host_excess_ms
FROM _staged_steps s LEFT JOIN _referred_steps c ON c.rank = s.rank AND c.step = s.step
GROUP BY s.rank, s.stage
ORDER BY s.rank
