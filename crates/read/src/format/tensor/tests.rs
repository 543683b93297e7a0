use std::io::Cursor;

use anyhow::Result;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::samples::*;
use super::*;

fn values(file: &[u8]) -> Result<Vec<f64>> {
    let mut tensor = SavedTensor::of(Box::new(Cursor::new(file.to_vec())))?;
    let mut values = vec![0.0; tensor.layout().elements().min(1000)];
    values.chunks_mut(3).try_for_each(|piece| tensor.read(piece))?;
    Ok(values)
}

/// A `.pt` of two elements. `last` is the opcodes of the rebuilding function's seventh argument.
fn two(function: &str, storage: &str, last: &[u8], bytes: &[u8]) -> Vec<u8> {
    let storage = [b"(", &text("storage")[..], b"c", storage.as_bytes(), b"\n", &text("0"), &text("cpu"), b"K\x02tQ"];
    let view = b"K\x00K\x02\x85K\x01\x85\x89ccollections\nOrderedDict\n)R";
    pt(&pickle(&[b"c", function.as_bytes(), b"\n(", &storage.concat(), view, last, b"tR"].concat()), bytes)
}

#[test]
fn every_type_and_order_gives_its_values() {
    let (v2, v3) = ("torch._utils\n_rebuild_tensor_v2", "torch._utils\n_rebuild_tensor_v3");
    let (npu, untyped) = ("torch_npu.utils.storage\n_rebuild_npu_tensor", "torch.storage\nUntypedStorage");
    for file in [
        two(v2, "torch\nBFloat16Storage", b"", b"\xc0\x3f\x00\xc0"),
        two(v2, "torch\nHalfStorage", b"", b"\x00\x3e\x00\xc0"),
        two(npu, "torch\nHalfStorage", b"ctorch_npu.npu._format\nFormat\nK\x02\x85R", b"\x00\x3e\x00\xc0"),
        two(v3, untyped, b"ctorch\nfloat8_e4m3fn\n", b"\x3c\xc0"),
        two(v3, untyped, b"ctorch\nfloat8_e5m2\n", b"\x3e\xc0"),
        npy(">f2", "False", "(2,)", b"\x3e\x00\xc0\x00"),
        npy("<f4", "False", "(1, 2)", &[1.5f32, -2.0].map(f32::to_le_bytes).concat()),
    ] {
        assert_eq!(values(&file).unwrap(), [1.5, -2.0]);
    }
    let complex = two(v2, "torch\nComplexFloatStorage", b"", &[1f32, 2.0, 3.0, 4.0].map(f32::to_le_bytes).concat());
    let transposed = pt(&pickle(&tensor(1, &[2, 2], &[1, 2])), &little(&[9, 1, 3, 2, 4]));
    let sliced = pt(&pickle(&tensor(1, &[4], &[1])), &little(&[9, 1, 2, 3, 4, 9]));
    for file in [complex, transposed, sliced, npy("<i8", "True", "(2, 2)", &little(&[1, 3, 2, 4]))] {
        assert_eq!(values(&file).unwrap(), [1.0, 2.0, 3.0, 4.0]);
    }
    assert_eq!(values(&npy("<i8", "False", "()", &little(&[7]))).unwrap(), [7.0]);
    assert_eq!(values(&pt(&pickle(&tensor(0, &[0, 3], &[1, 1])), b"")).unwrap(), [0.0; 0]);
}

#[test]
fn damage_and_sizes_over_a_limit_are_refused() {
    let whole = pt(&pickle(&tensor(0, &[2], &[1])), &little(&[0x5555, 2]));
    let mut flipped = whole.clone();
    flipped[memchr::memmem::find(&whole, b"\x55\x55\0").unwrap()] = 0;
    for (file, cause) in [
        (flipped, "checksum"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (Vec::new(), "empty"),
        (b"text".to_vec(), "neither a .pt nor"),
        (pt(&pickle(b"N"), b""), "other than one tensor"),
        (pt(&pickle(b"cos\nsystem\n"), b""), "refused: the pickle names 'os.system'"),
        (pt(&pickle(&tensor(0, &[3], &[1])), &little(&[1, 2])), "needs 3 numbers"),
        (pt(&pickle(&tensor(0, &[i32::MAX; 2], &[0; 2])), &little(&[1])), "expands beyond"),
        (pt(&pickle(&tensor(0, &[1; 33], &[1; 33])), &little(&[1])), "over the limit of 32"),
        (pt(&pickle(&[b'N'; 1 << 16]), b""), "expands beyond"),
        (npy("<i8", "False", "(4294967296, 4294967296)", b""), "are stored"),
    ] {
        let message = format!("{:#}", values(&file).unwrap_err());
        assert!(message.contains(cause), "no '{cause}' in: {message}");
    }
}

#[test]
fn mutated_files_are_read_or_refused() {
    let (storage, view) = (little(&[0, 1, 2, 3, 4, 5, 6, 7]), pickle(&tensor(0, &[2, 4], &[4, 1])));
    let is_readable = |seed: &u64| {
        let rng = &mut ChaCha8Rng::seed_from_u64(*seed);
        let file = match seed % 3 {
            0 => mutate(&npy("<i8", "True", "(2, 4)", &storage), rng),
            1 => mutate(&pt(&view, &storage), rng),
            _ => pt(&mutate(&view, rng), &storage),
        };
        std::panic::catch_unwind(|| values(&file).is_ok()).unwrap_or_else(|_| panic!("seed {seed} made it panic"))
    };
    let readable = (0..6000).filter(is_readable).count();
    assert!((100..3000).contains(&readable), "{readable} were readable, so the mutations reach too little");
}
