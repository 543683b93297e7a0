-- Every communication call, matched with its partners on other ranks.
-- Members of a call end together, so the one with the shortest call arrived last; this needs no shared clock.
--
-- @inline
-- @column match_id    BIGINT The same on all members of a collective, and on a send and its receive.
-- @column step        BIGINT Training step; NULL if the job marked none.
-- @column group_id    TEXT   The group's hash.
-- @column kind        TEXT   The kind of call.
-- @column rank        BIGINT The rank that made this call.
-- @column name        TEXT   Its name for it.
-- @column start_ns    BIGINT Start, on that rank's clock.
-- @column duration_us DOUBLE How long the call took there.
-- @column members     BIGINT How many captured ranks are in the match; 1 if no partner was captured.
-- @column last_rank   BIGINT The captured member that arrived last.
-- @column wait_us     DOUBLE How long this rank waited for it.
SELECT match_id, nullif(step, -1) AS step, group_id, kind, rank, name, start_ns, duration_us, members, last_rank, wait_us
FROM _calls
ORDER BY match_id, rank
