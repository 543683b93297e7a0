-- Each rank and step against the reference of its pipeline stage: the median of the stage's faster half.
--
-- @column rank                BIGINT Global rank.
-- @column step                BIGINT Training step; NULL if the job marked none.
-- @column stage               BIGINT The rank's pipeline stage.
-- @column step_ms             DOUBLE The job's step time in this step.
-- @column computing_excess_ms DOUBLE Computing above the reference.
-- @column host_excess_ms      DOUBLE Waiting for the host above the reference.
-- @column excess_share        DOUBLE Both together, as a share of the step.
WITH steps AS (
  SELECT rank, nullif(mark, -1) AS step, stage, sum(step_us) AS step_us, sum(computing_us - peer_computing_us) AS computing_us,
    sum(host_us - peer_host_us) AS host_us
  FROM _referred_steps
  GROUP BY rank, mark, stage
)
SELECT rank, step, stage, round(step_us / 1e3, 3) AS step_ms, round(computing_us / 1e3, 3) AS computing_excess_ms,
  round(host_us / 1e3, 3) AS host_excess_ms, round((computing_us + host_us) / step_us, 4) AS excess_share
FROM steps
ORDER BY rank, step
