-- For each scope and part, the worst rank that was looked into, and its first peer. Only these have their stacks read.
--
-- @columns scope TEXT, part TEXT, rank BIGINT, peer BIGINT, excess_us DOUBLE, step BIGINT
SELECT scope, part, rank, peer, excess_us, step
FROM _candidates
WHERE scope <> 'stage'
QUALIFY row_number() OVER (PARTITION BY scope, part ORDER BY round(excess_us) DESC, rank, place) = 1
