-- A gate does not pass unless the step was judged, or for a server its decoding, and no phase may be worse beyond the limit.
--
-- @columns text TEXT
SELECT say('change.undecided', what => say('measure.' || figure)) AS text
FROM (SELECT *, bool_and(outcome = 'cannot_tell') OVER () AS is_blind FROM _verdicts WHERE figure <> 'memory')
WHERE outcome = 'cannot_tell' AND (is_blind OR figure IN ('step', 'decode') OR change > $max_regression)
