-- Without step times there is nothing to judge.
--
-- @columns text TEXT
SELECT say('advisor.no_steps') AS text FROM _mean_step WHERE ranks = 0
