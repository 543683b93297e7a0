-- The rank whose gaps to list.
--
-- @param rank BIGINT = NULL The rank to look at; by default the one that waits longest for its host.
-- @columns rank BIGINT
SELECT slow AS rank FROM _default_pair(cause => 'host_dispatch', slow => $rank, fast => NULL) WHERE slow IS NOT NULL
