//! Small `.npy` and `.pt` files, built for tests.

use std::io::{Cursor, Write};

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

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

pub fn mutate(original: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    const TOKENS: [&[u8]; 10] = [
        b"\xff\xff\xff\x7f",
        b"\0\0\0\0",
        b"99999999999999999999",
        b"-1",
        b"[]",
        b"null",
        b"1e999",
        b"9223372036854775807",
        b"h\x01",
        b"(",
    ];
    let mut bytes = original.to_vec();
    for _ in 0..rng.random_range(1..=3) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + [0, 1, 1, 4, 20, 1000].choose(rng).unwrap());
        let from = rng.random_range(0..original.len());
        let insert = match rng.random_range(0..5) {
            0 => Vec::new(),
            1 => (start..end).map(|_| rng.random::<u8>()).collect(),
            2 => bytes[start..end].iter().map(|byte| byte ^ (1u8 << rng.random_range(0..8u32))).collect(),
            3 => TOKENS.choose(rng).unwrap().to_vec(),
            _ => original[from..original.len().min(from + rng.random_range(1..30))].to_vec(),
        };
        bytes.splice(start..end, insert);
    }
    bytes
}
