use std::time::{Duration, Instant};

use anyhow::Context;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::samples::*;
use super::*;
use crate::expert::load::{self, Load};
use crate::expert::placement::Placement;
use crate::format::tensor::pickle::MAX_PICKLE_OPCODES;
use crate::format::tensor::torch::expand;

fn placement(bytes: impl AsRef<[u8]>) -> Result<Placement> {
    Placement::from_content(&parse(bytes.as_ref().to_vec().into())?)?.context("no placement")
}

fn tokens(bytes: impl AsRef<[u8]>) -> Result<load::Counts> {
    Load::from_content(&parse(bytes.as_ref().to_vec().into())?)?.context("no load")?.by_expert(None, None)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(cause), "no '{cause}' in: {message}");
}

fn map_pt(tensor: &[u8], storage: &[i64]) -> Vec<u8> {
    pt(&pickle(&dict(&[(MAP_KEY, tensor)])), &little(storage))
}

#[test]
fn every_container_gives_the_same_placement() {
    let by_column = [0, 2, 1, 1, 2, 1, 0, 0];
    let utf16: Vec<u8> = format!("\u{feff}{MAP_JSON}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        MAP_JSON.into(),
        DEVICES_JSON.into(),
        utf16,
        npy("<i8", "False", "(2, 4)", &little(&MAP)),
        npy("<i8", "True", "(2, 4)", &little(&by_column)),
        npy(">i2", "False", "(2, 4)", &MAP.map(|id| (id as i16).to_be_bytes()).concat()),
        npy("<f4", "False", "(2, 4)", &MAP.map(|id| (id as f32).to_le_bytes()).concat()),
        map_pt(&tensor(0, &[2, 4], &[4, 1]), &MAP),
        map_pt(&tensor(1, &[2, 4], &[1, 2]), &[&[99], &by_column[..]].concat()),
        map_pt(b"](](K\x00K\x01K\x02K\x00e](K\x02K\x01K\x01K\x00ee", &[]),
        pt(&pickle(&tensor(0, &[2, 4], &[4, 1])), &little(&MAP)),
        pt(&recording(), &little(&MAP)),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(placement(file).unwrap().layers, [&MAP[..4], &MAP[4..]], "file {index}");
    }
    assert_eq!(placement(npy("|i1", "False", "(2,)", &[255, 1])).unwrap().layers, [[-1, 1]]);
}

#[test]
fn a_pattern_lists_each_devices_experts_in_order() {
    let found = placement(npy("|b1", "False", "(2, 1, 3)", &[1, 0, 1, 0, 1, 0])).unwrap();
    assert_eq!((found.gpus_of_slots(0, 2), found.layers, found.experts), (vec![0, 0, 1], vec![vec![0, 2, 1]], Some(3)));
    assert_refused(placement(npy("|u1", "False", "(1, 1, 2)", &[1, 7])), "[0, 0, 1] is 7");
}

#[test]
fn steps_and_passes_are_summed() {
    assert_eq!(tokens(LOAD_JSON).unwrap(), [[11.0, 22.0, 33.0], [4.0, 0.0, 55.0]]);
    // Each slot counts its expert's id, twice.
    assert_eq!(tokens(pt(&recording(), &little(&MAP))).unwrap(), [[0.0, 2.0, 4.0], [0.0, 4.0, 4.0]]);
    let full = [i32::MAX.to_le_bytes(); 2].concat();
    assert_eq!(tokens(npy("<i4", "False", "(2, 1, 1)", &full)).unwrap(), [[2.0 * f64::from(i32::MAX)]]);
}

#[test]
fn a_resaved_csv_gives_the_same_counts() {
    for saved in [
        "1234,5\n6,1234567\n",
        "\u{feff}Counts, rank 0\r\n\r\n1234,5,,\r\n,,\r\n6,1234567\r\n,,\r\n",
        "\"1,234\",5\n6,\"1,234,567\"",
        "1.234;5\n6,0;1.234.567\n",
        "sep=;\n1 234;5\n6;1 234 567\n",
        "1234\t5\n6\t1234567",
    ] {
        assert_eq!(tokens(saved).unwrap(), [[1234.0, 5.0], [6.0, 1_234_567.0]], "{saved:?}");
    }
}

#[test]
fn damage_is_named_with_its_place() {
    assert_refused(tokens("1,2\n3"), "line 2: row 1 has 1 entries, but the first row has 2");
    assert_refused(tokens("1,2\n3,x"), "line 2: 'x' is not a number");
    assert_refused(tokens("plain words"), "it is not JSON");
    assert_refused(tokens(format!("// counts\n{LOAD_JSON}")), "line 1, column 1");
    assert_refused(tokens(&LOAD_JSON[..50]), "cut short");
    assert_refused(tokens("[[1, -2]]"), "layer 0, column 1: -2 is not a count");
    assert_refused(tokens("[[NaN]]"), "NaN is not a count");
    assert_refused(tokens("[[1], 2]"), "a number stands where a list belongs");
    assert_refused(placement("[[0, 1.5]]"), "slot 1: 1.5 is not an expert's id");
    assert_refused(
        placement(DEVICES_JSON.replace("_layer_count\": 2", "_layer_count\": 3")),
        "is 3, but layer_list has 2",
    );
    assert_refused(placement(DEVICES_JSON.replace("device_id\": 1", "device_id\": 0")), "device_id 0 is given twice");
    assert_refused(placement(npy("<i8", "False", "(2, 4)", &little(&MAP[..7]))), "needs 8 numbers, but 7 are stored");
    assert_refused(placement(npy("<i8", "False", "(1, 4)", &little(&MAP))), "takes 32 bytes, but 64 follow");
    assert_refused(placement(npy("|O", "False", "(1,)", b"")), "of type '|O'");
    assert_refused(placement(map_pt(&tensor(1, &[2, 4], &[4, 1]), &MAP)), "needs 9 numbers, but 8 are stored");
    assert_refused(placement(&map_pt(&tensor(0, &[2, 4], &[4, 1]), &MAP)[..200]), "cut short");
}

#[test]
fn a_pickle_that_names_anything_else_is_refused() {
    let by_text = [&text("builtins")[..], &text("print"), b"\x93"].concat();
    for (opcodes, cause) in [
        (&b"cbuiltins\nprint\n)R"[..], "refused: the pickle names 'builtins.print'"),
        (&by_text, "refused: the pickle names 'builtins.print'"),
        (b"(ibuiltins\nprint\n", "refused: opcode 0x69"),
        (b"ctorch\nLongStorage\n)R", "refused: the pickle calls"),
    ] {
        let beside_good_data = dict(&[(MAP_KEY, &tensor(0, &[2, 4], &[4, 1])), ("extra", opcodes)]);
        assert_refused(placement(pt(&pickle(&beside_good_data), &little(&MAP))), cause);
    }
    assert_refused(placement(pickle(b"N")), "a plain pickle is refused");
}

#[test]
fn sizes_over_a_limit_are_refused_before_they_are_built() {
    let numbers = "limit of 134217728 numbers";
    assert_refused(placement(map_pt(&tensor(0, &[i32::MAX; 3], &[0; 3]), &MAP)), numbers);
    assert_refused(placement(npy("<i8", "False", "(4294967296, 4294967296)", b"")), numbers);
    assert_refused(placement(map_pt(&tensor(0, &[513, 1], &[0, 0]), &MAP)), "513 layers are over the limit");
    assert_refused(placement(map_pt(&tensor(0, &[1, 16_385], &[0, 0]), &MAP)), "over the limit of 16384");
    assert_refused(placement(map_pt(b"]q\x09h\x09a", &MAP)), "nested more than 3 deep");
    assert_refused(placement("[".repeat(100_000)), "nested more than 3 deep");
    assert_refused(placement(format!("[{}", ",".repeat(limits::MAX_ELEMENTS))), numbers);
    assert_refused(placement(map_pt(&b"(".repeat(MAX_PICKLE_OPCODES), &MAP)), "limit of 8388608");
    let devices = vec![r#"{"device_expert": [0]}"#; 4097].join(",");
    assert_refused(placement(format!(r#"{{"layer_list": [{{"device_list": [{devices}]}}]}}"#)), "limit of 4096");
    assert_refused(expand(std::io::repeat(0), 100), "expands beyond");

    let large = dict(&[(SLOT_COUNT_KEY, &tensor(0, &[512, 16_384], &[0, 0]))]);
    let mentioned_often = [b"](", &large[..], b"q\x07", &b"h\x07".repeat(1000), b"e"].concat();
    assert_refused(tokens(pt(&pickle(&dict(&[("records", &mentioned_often)])), &little(&MAP))), numbers);

    let mut claims_two_gib = map_pt(b"N", &MAP);
    let directory = memchr::memmem::find(&claims_two_gib, b"PK\x01\x02").unwrap();
    claims_two_gib[directory + 24..][..4].copy_from_slice(&(1u32 << 31).to_le_bytes());
    assert_refused(placement(claims_two_gib), "over the limit of 1 GiB");
}

/// Gives whether the mutated file was still readable. The pickle is also mutated inside its archive, past the checksum.
fn read_mutation(seed: u64) -> bool {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let map_pickle =
        || pickle(&dict(&[(MAP_KEY, &tensor(0, &[2, 4], &[4, 1])), (COUNT_KEY, b"](G?\xf0\0\0\0\0\0\0\x8a\x01\x05e")]));
    let bytes = match seed % 10 {
        0 => mutate(MAP_JSON.as_bytes(), rng),
        1 => mutate(LOAD_JSON.as_bytes(), rng),
        2 => mutate(DEVICES_JSON.as_bytes(), rng),
        3 => mutate(&npy("<i8", "False", "(2, 4)", &little(&MAP)), rng),
        4 => mutate(&npy("|u1", "True", "(2, 1, 2)", &[1, 0, 1, 1]), rng),
        5 => pt(&mutate(&map_pickle(), rng), &little(&MAP)),
        6 => pt(&mutate(&recording(), rng), &little(&MAP)),
        7 => mutate(&pt(&map_pickle(), &little(&MAP)), rng),
        8 => mutate(b"Counts\n1.234;5;6\n7;8;9,0\n", rng),
        _ => mutate(LOAD_JSON.as_bytes(), rng),
    };
    let read = std::panic::catch_unwind(|| placement(&bytes).is_ok() | tokens(&bytes).is_ok());
    read.unwrap_or_else(|_| panic!("seed {seed} made a reader panic"))
}

#[test]
fn mutated_files_are_read_or_refused() {
    let readable = (0..10_000).filter(|&seed| read_mutation(seed)).count();
    assert!((100..5000).contains(&readable), "{readable} were readable, so the mutations reach too little");
}

#[test]
#[ignore = "takes ten minutes"]
fn mutated_files_are_read_or_refused_for_ten_minutes() {
    let started = Instant::now();
    let seeds = (10_000..).take_while(|_| started.elapsed() < Duration::from_secs(600));
    let (tried, readable) =
        seeds.fold((0, 0), |(tried, readable), seed| (tried + 1, readable + u64::from(read_mutation(seed))));
    println!("{tried} mutations, of which {readable} were readable");
    assert!(readable > 0);
}
