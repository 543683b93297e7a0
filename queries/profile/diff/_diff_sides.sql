-- One row: the two ranks to compare, and the factor that brings the fast one's totals to the slow one's number of steps.
-- A rank is NULL where a single file stands for it.
--
-- @param fast BIGINT = NULL The rank to compare it with.
-- @param slow_path DATA = NULL A CSV or database file to use in place of the slow rank.
-- @param fast_path DATA = NULL A CSV or database file to use in place of the fast rank.
-- @columns slow BIGINT, fast BIGINT, slow_steps BIGINT, fast_steps BIGINT, scale DOUBLE
WITH sides AS (
  SELECT s.slow, coalesce(CASE WHEN $fast_path IS NULL OR $fast IS NOT NULL THEN f.fast END,
    CASE WHEN coalesce($slow_path, $fast_path) IS NOT NULL THEN f.slow END) AS fast
  FROM slow_path._default_pair s CROSS JOIN fast_path._default_pair f
),
steps AS (
  SELECT slow, fast, s.steps AS slow_steps, f.steps AS fast_steps
  FROM sides LEFT JOIN slow_path._healthy_ranks s ON s.rank = slow LEFT JOIN fast_path._healthy_ranks f ON f.rank = fast
)
SELECT *, coalesce(CAST(slow_steps AS DOUBLE) / fast_steps, 1) AS scale FROM steps
