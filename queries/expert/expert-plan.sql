-- A new placement of experts, with least traffic between nodes under an engine's own picks, within a bound on imbalance.
-- Next: `ascq export placement` writes it for the engine, and `expert-plan-figures` says what it gives.
--
-- @column layer          BIGINT   Row of the engine's file. SGLang counts dense layers; vllm-ascend does not.
-- @column slot           BIGINT   The slot, numbered across all GPUs of the layer.
-- @column gpu            BIGINT   The slot's GPU.
-- @column logical_expert BIGINT   The expert that it is to hold.
-- @column moved          BOOLEAN  Whether the old placement has another expert there; false if there is no old one.
-- @notes _expert_plan_notes
SELECT layer, slot, gpu, logical_expert, coalesce(logical_expert <> old_expert, false) AS moved
FROM _expert_plan_slots(curve => false)
ORDER BY layer, slot
