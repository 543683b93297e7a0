-- All findings, numbered from the costliest, with their advice.
--
-- @columns scope TEXT, ranks BIGINT[], cause TEXT, reason TEXT, culprit TEXT, steps BIGINT[], lost_us DOUBLE, confidence TEXT,
--   evidence TEXT, topic TEXT, worst BIGINT, advice TEXT, place UInt64
WITH outside AS (
  SELECT 'rank' AS scope, CASE WHEN c.is_sure THEN [c.rank] ELSE CAST([] AS BIGINT[]) END AS ranks, 'unknown' AS cause,
    'not_captured' AS reason, CAST(NULL AS TEXT) AS culprit, d.steps, d.lost_us,
    CASE WHEN NOT has_links THEN 'low' WHEN c.is_sure THEN 'high' ELSE 'medium' END AS confidence,
    concat_ws(' ',
      fill(localized($lang,
        '{1} of {2} ranks were captured. Even the last of them to reach {3} waited {4} ms for a transfer of at most {5} ms.',
        '{2} 张卡中采集了 {1} 张。其中最晚到达 {3} 的卡也等了 {4} ms，而传输至多需要 {5} ms。'),
        ranks_with_calls, job_ranks, d.name, ms(d.shortest_us), ms(d.transfer_us)),
      fill(CASE
        WHEN c.is_sure THEN localized($lang,
          'Their waits on rank {1} end {2} ms a step after those on any other peer.', '它们对卡 {1} 的等待每步比对其他卡晚结束 {2} ms。')
        WHEN c.rank IS NOT NULL THEN localized($lang,
          'They waited for rank {1}, which may itself have been kept waiting.', '它们在等待卡 {1}，但该卡也可能在等待其他卡。')
        ELSE localized($lang, 'These files do not name the late rank.', '现有文件无法指出是哪张卡。') END, c.rank, ms(c.lead_us))
    ) AS evidence,
    'not_captured' AS topic, CAST(NULL AS BIGINT) AS worst
  FROM _capture CROSS JOIN _outside_delay d LEFT JOIN _outside_culprit c ON true
),
findings AS (
  SELECT * FROM _card_findings
  UNION ALL SELECT * FROM _link_findings
  UNION ALL SELECT * FROM _shared_findings
  UNION ALL SELECT * FROM _stall_findings
  UNION ALL SELECT * FROM outside
)
SELECT f.*, localized($lang, a.english, a.chinese) AS advice,
  row_number() OVER (ORDER BY round(lost_us) DESC, scope, cause, reason, f.topic) AS place
FROM findings f LEFT JOIN _advice a ON a.topic = f.topic
WHERE NOT EXISTS (SELECT 1 FROM _runs WHERE are_two)
