-- The slots that `expert-plan` gives another expert. Each is one copy of an expert's weights; with no old placement there are none.
--
-- @column layer          BIGINT  Row of the engine's file. SGLang counts dense layers; vllm-ascend does not.
-- @column slot           BIGINT  The slot, numbered across all GPUs of the layer.
-- @column gpu            BIGINT  The slot's GPU.
-- @column old_expert     BIGINT  The expert that it holds now.
-- @column logical_expert BIGINT  The expert that it is to hold.
-- @column from_gpu       BIGINT  A GPU that has that expert in the old placement, on the same node if there is one.
-- @notes _expert_plan_notes
WITH holders AS (
  SELECT layer, logical_expert, slot / (slots / gpus) AS gpu, gpus_per_node FROM _expert_plan_setup CROSS JOIN _expert_plan_old
)
SELECT
  p.layer, p.slot, p.gpu, p.old_expert, p.logical_expert,
  coalesce(min(h.gpu) FILTER (WHERE h.gpu / gpus_per_node = p.gpu / gpus_per_node), min(h.gpu)) AS from_gpu
FROM holders AS h JOIN _expert_plan_slots(curve => false) AS p ON h.layer = p.layer AND h.logical_expert = p.logical_expert
WHERE p.logical_expert <> p.old_expert
GROUP BY p.layer, p.slot, p.gpu, p.old_expert, p.logical_expert
ORDER BY p.layer, p.slot
