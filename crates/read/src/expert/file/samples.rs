//! Small files of each container, built for tests.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub const MAP: [i64; 8] = [0, 1, 2, 0, 2, 1, 1, 0];
pub const MAP_JSON: &str = r#"{"physical_to_logical_map": [[0, 1, 2, 0], [2, 1, 1, 0]]}"#;
pub const LOAD_JSON: &str = r#"{"rank": 0, "logical_count": [[[1.0, 2, 3], [0, 0, 5]], [[10, 20, 30], [4, 0, 5e1]]]}"#;
pub const DEVICES_JSON: &str = r#"{"moe_layer_count": 2, "layer_list": [
    {"layer_id": 0, "device_count": 2, "device_list": [
        {"device_id": 0, "device_expert": [0, 1]}, {"device_id": 1, "device_expert": [2, 0]}]},
    {"layer_id": 1, "device_count": 2, "device_list": [
        {"device_id": 0, "device_expert": [2, 1]}, {"device_id": 1, "device_expert": [1, 0]}]}]}"#;

pub fn little(values: &[i64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}  \n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn text(text: &str) -> Vec<u8> {
    [b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat()
}

fn integers(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| [b"J", &value.to_le_bytes()[..]].concat()).collect()
}

/// The opcodes for a view of the storage `0`.
pub fn tensor(offset: i32, shape: &[i32], strides: &[i32]) -> Vec<u8> {
    let storage =
        [b"(", &text("storage")[..], b"ctorch\nLongStorage\nq\x01", &text("0"), &text("npu:0"), b"K\x08tQ"].concat();
    let view = [&integers(&[offset])[..], b"(", &integers(shape), b"t(", &integers(strides), b"t"].concat();
    [b"ctorch._utils\n_rebuild_tensor_v2\n(", &storage[..], &view, b"\x89ccollections\nOrderedDict\n)RtR"].concat()
}

pub fn dict(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let items: Vec<u8> = entries.iter().flat_map(|(key, value)| [&text(key)[..], value].concat()).collect();
    [b"}q\x00(", &items[..], b"u"].concat()
}

pub fn pickle(opcodes: &[u8]) -> Vec<u8> {
    [b"\x80\x02", opcodes, b"."].concat()
}

pub fn pt(pickle: &[u8], storage: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("any/data.pkl", pickle), ("any/data/0", storage), ("any/byteorder", b"little")] {
        zip.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Two forward passes that mention one tensor, with the placement [`MAP`].
pub fn recording() -> Vec<u8> {
    let whole = tensor(0, &[2, 4], &[4, 1]);
    let records = [b"](", &dict(&[("global_physical_count", &whole)])[..], b"q\x07h\x07e"].concat();
    pickle(&dict(&[("records", &records), ("last_physical_to_logical_map", &whole)]))
}
