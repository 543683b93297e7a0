-- What a fixed link saves in each call: the link's excess time, shared among the calls by their transfer time.
WITH calls AS (
  SELECT c.rank, c.step, c.ordinal, f.fix, f.excess_us, c.duration_us - c.wait_us AS transfer_us,
    sum(c.duration_us - c.wait_us) OVER (PARTITION BY c.rank, c.step, c.group_id, c.kind) AS all_us
  FROM _link_fixes f JOIN _calls c ON c.rank = f.rank AND c.step = f.step AND c.group_id = f.group_id AND c.kind = f.kind
)
SELECT rank, step, ordinal, fix, transfer_us * least(excess_us / nullif(all_us, 0), 1) AS saved_us FROM calls
