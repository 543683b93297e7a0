//! `profiler_info_N.json` and `profiler_metadata.json`.

use serde_json::{Map, Value, json};

use super::Rank;

pub fn info(rank: &Rank) -> Value {
    let (job, capture) = (&rank.cluster.job, rank.capture);
    let exports = [(capture.has_text(), "text"), (capture.has_database(), "db")];
    let exports: Vec<&str> = exports.into_iter().filter_map(|(written, name)| written.then_some(name)).collect();
    json!({
        "config": {
            "common_config": {
                "activities": ["ProfilerActivity.CPU", "ProfilerActivity.NPU"],
                "schedule": {"wait": 0, "active": job.steps, "warmup": 0, "repeat": 1, "skip_first": job.first_step},
                "record_shapes": true,
                "profile_memory": false,
                "with_stack": false,
            },
            "experimental_config": {
                "_profiler_level": format!("Level{}", capture.level),
                "_aic_metrics": if capture.is_detailed() { "ACL_AICORE_PIPE_UTILIZATION" } else { "ACL_AICORE_NONE" },
                "_l2_cache": false,
                "_data_simplification": true,
                "_export_type": exports,
                "_gc_detect_threshold": 0.1,
            },
        },
        "end_info": {"collectionTimeEnd": rank.end_ns()},
        "torch_npu_version": "2.7.1",
        "cann_version": "8.3.RC1",
        "rank_id": rank.rank,
    })
}

pub fn metadata(rank: &Rank) -> Map<String, Value> {
    let job = &rank.cluster.job;
    let groups = rank.cluster.groups_of(rank.rank).map(|group| {
        let info =
            json!({"group_name": group.role, "group_rank": group.local(rank.rank), "global_ranks": group.members});
        (group.id.clone(), info)
    });
    let sizes = json!({
        "tensor_model_parallel_size": job.tp,
        "pipeline_model_parallel_size": job.pp,
        "data_parallel_size": job.dp,
        "context_parallel_size": 1,
        "expert_model_parallel_size": 1,
        "sequence_parallel": false,
        "rank": rank.rank,
        "world_size": job.ranks(),
    });
    let environment = json!({"HCCL_RDMA_TC": "", "HCCL_RDMA_SL": "", "ASCEND_LAUNCH_BLOCKING": "", "HCCL_ALGO": ""});
    Map::from_iter([
        ("distributed_args".to_owned(), sizes),
        ("ENV_VARIABLES".to_owned(), environment),
        ("parallel_group_info".to_owned(), Value::Object(groups.collect())),
    ])
}
