//! Saved tensors. msprobe wrote the samples, through `tests/python/write_tensor_dumps.py`.

use std::fs::{self, File};

use serde_json::json;

use super::planted::*;
use crate::s3_server::S3Server;
use crate::support::ascq;

const OUTPUT: &str = "step0/rank0/dump_tensor_data/Torch.tanh.0.forward.output.0.pt";

fn samples() -> (Dump, Dump) {
    (Dump::sample("tensors-swapped"), Dump::sample("tensors-healthy"))
}

#[test]
fn exchanged_rows_are_found_and_placed() {
    let (run, baseline) = samples();
    let compared = run.run("tensor-compare", &["--baseline", &baseline.path(""), "--fail-on-finding"]).exits(1);
    let expected = [
        "Torch.tanh.0 input.0 1.0 null",
        "Torch.tanh.0 output.0 0.5 [:, 1:3, :]",
        "Torch.mul.0 input.0 0.5 [:, 1:3, :]",
        "Torch.mul.0 input.1 1.0 null",
        "Torch.mul.0 output.0 0.5 [:, 1:3, :]",
    ];
    assert_eq!(lines(&compared, "node tensor share_within_tolerance region"), expected);
    assert_eq!(lines(&run.against(&baseline, "drift-origin").exits(0), "node cause"), ["Torch.tanh.0 computed"]);
    assert_eq!(lines(&run.against(&baseline, "dump-compare").exits(0), "status mode"), ["differs tensors"; 2]);
}

#[test]
fn a_large_npy_is_read_in_pieces() {
    let job = |spoiled: f32| {
        let tensor = with(t(1.0), json!({ "shape": [300, 1000], "data_name": "x.npy" }));
        let dump = Dump::of([vec![node("Mint.abs.0.forward", &[], &[tensor])]]);
        dump.write("step0/rank0/dump.json", dump.read("step0/rank0/dump.json").replace("statistics", "tensor"));
        let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (300, 1000), }\n";
        let values = (0..300_000).flat_map(|place| if place == 250_007 { spoiled } else { 1.0 }.to_le_bytes());
        let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        dump.write("step0/rank0/dump_tensor_data/x.npy", start.into_iter().chain(values).collect::<Vec<_>>());
        dump
    };
    let compared = job(4.0).against(&job(1.0), "tensor-compare").exits(0);
    assert_eq!(lines(&compared, "differing max_abs_error distance region worst_index"), ["1 3.0 3.0 [250, 7] [250,7]"]);
}

#[test]
fn an_archive_keeps_its_tensors_and_a_pack_says_that_it_has_none() {
    let ((run, baseline), out) = (samples(), Dump::empty());
    let mut archive = tar::Builder::new(File::create(out.path("run.tar")).unwrap());
    archive.append_dir_all("run", run.path("")).and_then(|()| archive.finish()).unwrap();
    let on =
        |query: &str, data: &str| ascq(&["run", query, &out.path(data), "--baseline", &baseline.path(""), "--json"]);
    assert_eq!(on("tensor-compare", "run.tar").exits(0).json(), run.against(&baseline, "tensor-compare").json());
    ascq(&["pack", &run.path(""), &out.path("pack")]).exits(0);
    on("tensor-compare", "pack").exits(2).says("a pack holds none");
    on("drift-origin", "pack").exits(0).says("by its recorded statistics");
}

#[test]
fn a_missing_or_damaged_file_is_named_and_the_rest_answers() {
    let (run, baseline) = samples();
    fs::remove_file(baseline.path(OUTPUT)).unwrap();
    let rest = run.against(&baseline, "tensor-compare").exits(0).says("Torch.tanh.0.forward.output.0.pt");
    assert_eq!(lines(&rest, "node").len(), 4);
    baseline.write(OUTPUT, "PK cut");
    let rest = run.against(&baseline, "tensor-compare").exits(3).says(&baseline.path(OUTPUT)).says("cut short");
    assert_eq!(lines(&rest, "node").len(), 4);

    let statistics = Dump::sample("healthy");
    statistics.against(&statistics, "tensor-compare").exits(2).says("dump both with the task tensor");
}

#[test]
fn a_name_in_the_dump_reaches_no_file_outside_its_folder() {
    let (run, baseline) = samples();
    let file = "step0/rank0/dump.json";
    run.write(file, run.read(file).replace("Torch.tanh.0.forward.output.0.pt", &baseline.path(OUTPUT)));
    run.against(&baseline, "tensor-compare").exits(0).says("1 saved tensors are missing");
}

#[test]
fn a_bucket_gives_what_a_folder_does() {
    let Some(server) = S3Server::start() else { return };
    let [run, baseline] = ["swapped", "healthy"].map(|name| server.add(format!("testdata/dumps/tensors-{name}"), name));
    let (local, local_baseline) = samples();
    let compared = server.ascq(&["run", "tensor-compare", &run, "--baseline", &baseline, "--json"]).exits(0);
    assert_eq!(compared.json(), local.against(&local_baseline, "tensor-compare").json());
}
