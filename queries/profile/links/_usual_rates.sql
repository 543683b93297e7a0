-- What each transport gives on large, aligned messages, in bytes per µs.
--
-- @param hccs_gb_s DOUBLE = 18 The usual rate of a link within a host, in GB/s.
-- @param rdma_gb_s DOUBLE = 22 The usual rate of a link between hosts, in GB/s.
-- @columns transport TEXT, usual_rate DOUBLE
SELECT transport, 1e3 * CASE transport WHEN 'RDMA' THEN $rdma_gb_s ELSE $hccs_gb_s END AS usual_rate
FROM (VALUES ('HCCS'), ('SDMA'), ('PCIE'), ('SIO'), ('RDMA')) AS transports(transport)
