//! Dumps as they really arrive: in other layouts, re-saved, or damaged.

use std::fs;

use serde_json::json;

use super::planted::*;
use crate::support::{ascq, copy_tree, project, rows, utf16};

const FILES: &str = "SELECT step, rank FROM dump_files ORDER BY step, rank";
const NODES: &str = "SELECT * FROM dump_nodes WHERE step = 1 AND rank = 1 ORDER BY position";

#[test]
fn steps_ranks_one_rank_and_one_file_are_all_locations() {
    for (below, count) in [("", 8), ("step1", 4), ("step1/rank2", 1), ("step1/rank2/dump.json", 1)] {
        let sql = "SELECT count(DISTINCT step * 10 + rank) AS files, max(step) AS step, count(parent) > 0 AS has_parents FROM dump_nodes";
        let expected = json!({ "files": count, "step": 1, "has_parents": true });
        assert_eq!(rows(sql, &format!("testdata/dumps/nan/{below}")), [expected], "{below}");
    }
}

#[test]
fn a_process_without_a_rank_is_rank_0() {
    let dump = Dump::empty();
    for folder in ["运行 [1]/step3/proc4711", "运行 [1]/step10/rank"] {
        copy_tree(&project("testdata/dumps/nan/step0/rank0"), dump.path(folder));
    }
    assert_eq!(lines(&dump.sql(FILES, &[]).exits(0), "step rank"), ["3 0", "10 0"]);
}

#[test]
fn hosts_of_one_job_are_joined_and_two_runs_are_not() {
    let dump = Dump::empty();
    for (host, rank) in [("a", 0), ("b", 1)] {
        copy_tree(
            &project(&format!("testdata/dumps/nan/step0/rank{rank}")),
            dump.path(&format!("{host}/step0/rank{rank}")),
        );
    }
    assert_eq!(lines(&dump.sql(FILES, &[]).exits(0).says("hosts of one job"), "rank"), ["0", "1"]);
    ascq(&["run", "nan-origin", "testdata/dumps"]).exits(2).says("different runs");
}

#[test]
fn resaved_and_older_files_read_like_clean_ones() {
    let dump = Dump::sample("nan");
    let clean = dump.sql(NODES, &[]).exits(0).json();
    let file = |name| format!("step1/rank1/{name}.json");
    dump.write(&file("dump"), utf16(&dump.read(&file("dump")).replace('\n', "\r\n")));

    let parse = |name| serde_json::from_str::<serde_json::Map<_, _>>(&dump.read(&file(name))).unwrap();
    let by_node = |stack: &serde_json::Value| {
        stack[0]
            .as_array()
            .unwrap()
            .iter()
            .map(|node| (node.as_str().unwrap().to_owned(), stack[1].clone()))
            .collect::<Vec<_>>()
    };
    let old_stacks: serde_json::Value = parse("stack").values().flat_map(by_node).collect();
    let mut megatron: serde_json::Value =
        parse("construct").into_iter().map(|(node, parent)| (node, json!([parent, 0]))).collect();
    megatron["megatron_micro_step_number"] = json!(1);
    dump.write(&file("stack"), format!("\u{feff}{old_stacks}"));
    dump.write(&file("construct"), megatron.to_string());
    for stray in [
        "notes.txt",
        "step1/.DS_Store",
        "__MACOSX/step1/rank1/dump.json",
        "step1/rank1/._dump.json",
        "step1/logs/run.log",
    ] {
        dump.write(stray, "x");
    }
    let outcome = dump.sql(NODES, &[]).exits(0);
    assert_eq!((outcome.json(), outcome.stderr), (clean, String::new()));
}

#[test]
fn sorted_stacks_and_whole_numbers_with_a_point_change_no_call() {
    let dump = Dump::empty();
    let call = |peer: &str| {
        let arguments = format!(r#"[{}, {{"type": "int", "value": {peer}}}]"#, t(1.0));
        format!(r#"{{"output": [], "input_args": {arguments}}}"#)
    };
    let data = format!(r#""Distributed.isend.0.forward": {}, "Torch.exp.0.forward": {{}}"#, call("3.0"));
    dump.write("rank0/dump.json", format!(r#"{{"task": "statistics", "data": {{{data}}}}}"#));
    let stacks = json!({"10": [["Distributed.isend.0.forward"], ["b"]], "9": [["Torch.exp.0.forward"], ["a"]]});
    dump.write("rank0/stack.json", stacks.to_string());
    assert_eq!(lines(&dump.sql("SELECT * FROM dump_calls", &[]).exits(0), "peer not_before"), ["3 1"]);
}

#[test]
fn what_jq_does_to_a_nan_or_an_infinity_is_undone_or_said() {
    let dump = Dump::empty();
    let files = [
        ("{\n  ", "float32", "2", "1.7976931348623157e+308"),
        ("{\n  ", "float64", "2", "1.7976931348623157e+308"),
        ("{\n  ", "float32", "2", "null"),
        ("{\n  ", "float32", "0", "null"),
        // As msprobe writes a tensor on the meta device.
        ("{\n ", "float32", "2", "null"),
    ];
    for (rank, (start, dtype, length, max)) in files.into_iter().enumerate() {
        let tensor =
            format!(r#""type": "torch.Tensor", "dtype": "torch.{dtype}", "shape": [{length}], "Max": {max}, "Min": 0"#);
        let data = format!(r#""Torch.exp.0.forward": {{"output": [{{{tensor}}}]}}"#);
        dump.write(&format!("rank{rank}/dump.json"), format!(r#"{start}"task": "statistics", "data": {{{data}}}}}"#));
    }
    let outcome = dump.sql("SELECT * FROM dump_nonfinite", &[]).exits(0).says("rank2/dump.json was saved again");
    assert_eq!(lines(&outcome, "rank nonfinite"), ["0 inf"]);
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
}

#[test]
fn a_long_file_is_read_once_through_whatever_its_end_holds() {
    let dump = Dump::empty();
    let record = |index: usize| {
        let max = if index % 1000 == 999 { "NaN" } else { "1" };
        format!(
            "\n  \"Torch.exp.{index}.forward\": {{\"output\": [{{\"type\": \"t\", \"shape\": [], \"Max\": {max}}}]\n  }}"
        )
    };
    let start =
        format!("{{\"task\": \"statistics\", \"data\": {{{}", (0..6000).map(record).collect::<Vec<_>>().join(","));
    let endings: [&[u8]; 3] = [b"}}", b"}, \"level\": \"\xB2\xE3\"}", b",\n  \"cut"];
    for (rank, ending) in endings.into_iter().enumerate() {
        dump.write(&format!("rank{rank}/dump.json"), [start.as_bytes(), ending].concat());
    }
    let sql = "SELECT rank, count(*) AS nodes, max(position - call_index) AS shift, count(nonfinite) AS bad FROM dump_tensors GROUP BY 1 \
               UNION ALL SELECT 9, count(*), max(position - call_index), count(nonfinite) FROM dump_nonfinite ORDER BY 1";
    let outcome = dump.sql(sql, &[]).exits(3).says("rank2/dump.json: line 12002");
    assert_eq!(lines(&outcome, "rank nodes shift bad"), ["0 6000 0 6", "1 6000 0 6", "9 12 0 12"]);
}

#[test]
fn a_cut_file_and_badly_named_folders_are_named_and_the_rest_answers() {
    let dump = Dump::sample("nan");
    let whole = dump.read("step1/rank3/dump.json");
    dump.write("step1/rank3/dump.json", &whole[..whole.len() / 2]);
    dump.write("step1/rank1/stack.json", "{\"0\": [[");
    fs::rename(dump.path("step0/rank2"), dump.path("step0/rank_two")).unwrap();
    fs::remove_file(dump.path("step0/rank3/dump.json")).unwrap();
    let outcome = dump.run("nan-origin", &[]).exits(3).says("step1/rank3/dump.json: line ").says("cut short");
    let outcome = outcome
        .says("rank_two: the folder is not named rankN")
        .says("step0/rank3: the folder has no")
        .says("rank1/stack.json: line 1");
    assert_eq!(
        lines(&outcome, "rank node module source ranks_reached"),
        ["1 Torch.exp.0 Module.mlp.GatedMlp.forward.0 null [0,1,2]"]
    );

    let unmatched = dump.sql("SELECT DISTINCT reason FROM dump_unmatched", &[]).exits(3);
    assert_eq!(lines(&unmatched, "reason"), ["peer not dumped"]);
}

#[test]
fn files_beyond_a_limit_or_without_their_order_are_refused() {
    let dump = Dump::of([vec![send(0, 1.0, 1 << 40)], vec![recv(0, 1.0, 0)]]);
    let record = |value: &str| format!(r#"{{"data": {{"Distributed.send.0.forward": {{"input_args": {value}}}}}}}"#);
    dump.write("step0/rank2/dump.json", record(&"[".repeat(100_000)));
    dump.write(
        "step0/rank3/dump.json",
        r#"{"data": {"Torch.exp.0.backward": {}, "Torch.exp.0.forward": {}}, "task": "statistics"}"#,
    );
    dump.write("step0/rank4/dump.json", "{}");
    dump.write("step0/rank99999999/dump.json", record("[]"));
    dump.write("step0/rank5/dump.json", "");
    fs::File::options().write(true).open(dump.path("step0/rank5/dump.json")).unwrap().set_len(5 << 30).unwrap();
    let mut outcome = dump.sql("SELECT rank FROM dump_calls", &[]).exits(3);
    for message in [
        "rank 1099511627776 is outside",
        "nested deeper",
        "keys sorted",
        "has no \"data\"",
        "rank 99999999 is outside",
        "limit of 4 GiB",
    ] {
        outcome = outcome.says(message);
    }
    assert_eq!(lines(&outcome, "rank"), ["1"]);
}

#[test]
fn a_dump_with_its_keys_reordered_gets_its_order_back() {
    let (scratch, original) = (crate::support::Scratch::new(), "testdata/dumps/nan");
    let answers = |data: &str| {
        let order = crate::support::rows("SELECT step, rank, position, node FROM dump_nodes ORDER BY 1, 2, 3", data);
        (order, crate::support::rows("SELECT * FROM nan_origin", data))
    };
    for (name, reorder) in
        [("sorted", (|records| records.sort()) as fn(&mut Vec<&str>)), ("reversed", |records| records.reverse())]
    {
        let data = scratch.copy(original, name);
        crate::support::edit_files(
            &data,
            |file| file.ends_with("dump.json"),
            |text| {
                let (header, records) = text.split_once("\"data\": {").unwrap();
                let mut records: Vec<_> =
                    records.trim_end().strip_suffix("\n  }\n }\n}").unwrap().split("\n  },").collect();
                reorder(&mut records);
                format!("{{\"data\": {{{}}}}},{}}}", records.join("},"), header[1..].trim_end().trim_end_matches(','))
            },
        );
        assert_eq!(answers(&data), answers(original), "{name}");
    }
}
