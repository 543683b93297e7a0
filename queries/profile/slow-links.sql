-- The links that are slow against links of the same transport and message size. Needs Level1 or above.
--
-- @param  all BOOLEAN = false List the healthy links too.
-- @column rank            BIGINT The rank that recorded the transfers.
-- @column peer            BIGINT The other end; NULL if the files do not name it.
-- @column transport       TEXT   `HCCS`, `RDMA`, `PCIE` or `SIO`.
-- @column mb              DOUBLE Megabytes moved in messages large enough to judge by.
-- @column gb_s            DOUBLE The link's rate on them.
-- @column peer_gb_s       DOUBLE The rate of its peers.
-- @column excess_ms_per_step DOUBLE Its transfer time above theirs.
-- @column retransmissions BIGINT Retransmitted calls among those that used it; only databases record them.
-- @column is_slow         BOOLEAN Whether it counts as slow.
-- @column reason          TEXT   `small_packets`, `unaligned` or `degraded_link`; NULL for a healthy link.
-- @finding is_slow
-- @undecided _slow_links_undecided
-- @notes _link_notes
SELECT rank, peer, transport, round(bytes / 1e6, 3) AS mb, round(bytes / transit_us / 1e3, 3) AS gb_s,
  round(bytes / peer_us / 1e3, 3) AS peer_gb_s, round((transit_us - peer_us) / t.steps / 1e3, 3) AS excess_ms_per_step,
  l.retries AS retransmissions, reason IS NOT NULL AS is_slow, reason
FROM _capture t CROSS JOIN _links l
WHERE $all OR reason IS NOT NULL
ORDER BY is_slow DESC, excess_ms_per_step DESC, rank, end_key, transport
