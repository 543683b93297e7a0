//! Small files of each container, built for tests.

pub use crate::format::tensor::samples::*;

pub const MAP: [i64; 8] = [0, 1, 2, 0, 2, 1, 1, 0];
pub const MAP_JSON: &str = r#"{"physical_to_logical_map": [[0, 1, 2, 0], [2, 1, 1, 0]]}"#;
pub const LOAD_JSON: &str = r#"{"rank": 0, "logical_count": [[[1.0, 2, 3], [0, 0, 5]], [[10, 20, 30], [4, 0, 5e1]]]}"#;
pub const DEVICES_JSON: &str = r#"{"moe_layer_count": 2, "layer_list": [
    {"layer_id": 0, "device_count": 2, "device_list": [
        {"device_id": 0, "device_expert": [0, 1]}, {"device_id": 1, "device_expert": [2, 0]}]},
    {"layer_id": 1, "device_count": 2, "device_list": [
        {"device_id": 0, "device_expert": [2, 1]}, {"device_id": 1, "device_expert": [1, 0]}]}]}"#;

/// Two forward passes that mention one tensor, with the placement [`MAP`].
pub fn recording() -> Vec<u8> {
    let whole = tensor(0, &[2, 4], &[4, 1]);
    let records = [b"](", &dict(&[("global_physical_count", &whole)])[..], b"q\x07h\x07e"].concat();
    pickle(&dict(&[("records", &records), ("last_physical_to_logical_map", &whole)]))
}
