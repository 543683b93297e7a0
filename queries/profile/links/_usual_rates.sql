-- What each transport gives on large, aligned messages, in bytes per µs; NULL where that is not known for the chip.
-- An A2 has no SIO, and its HCCS is nominally 28 GB/s. A3's rates are three quarters of its nominal ones, as measured on A2.
--
-- @param chip TEXT(a2,a3,950) = NULL The chip. By default the capture tells, or else A2 is assumed.
-- @param hccs_gb_s DOUBLE = NULL The usual rate of an HCCS link, in GB/s; by default 18 on A2 and 150 on A3.
-- @param rdma_gb_s DOUBLE = NULL The usual rate of an RDMA link, in GB/s; by default 22 on A2.
-- @columns transport TEXT, chip TEXT, is_assumed BOOLEAN, usual_rate DOUBLE
WITH told AS (
  SELECT coalesce($chip, CASE
    WHEN named ~* '950|910_95' OR has_ub THEN '950' WHEN named ~* '910_93|910C' OR is_beyond_a2 THEN 'a3' WHEN named IS NOT NULL THEN 'a2' END) AS chip
  FROM (SELECT max(chip) AS named FROM _ranks) CROSS JOIN (
    SELECT bool_or(transport = 'UB') AS has_ub,
      bool_or(transport = 'SIO') OR sum(link_bytes) FILTER (WHERE transport = 'HCCS') > 2 * 28e3 * sum(link_us) FILTER (WHERE transport = 'HCCS') AS is_beyond_a2
    FROM _calls)
)
SELECT transport, coalesce(chip, 'a2') AS chip, chip IS NULL AS is_assumed,
  1e3 * coalesce(CASE WHEN transport IN ('RDMA', 'ROCE') THEN $rdma_gb_s ELSE $hccs_gb_s END, CASE coalesce(chip, 'a2') WHEN 'a2' THEN a2 WHEN 'a3' THEN a3 END) AS usual_rate
FROM told CROSS JOIN (VALUES ('HCCS', 18, 150), ('SDMA', 18, 150), ('PCIE', 18, NULL), ('SIO', NULL, 170), ('RDMA', 22, NULL), ('ROCE', 22, NULL),
  ('UB', NULL, NULL)) AS rates(transport, a2, a3)
