//! `ascq pack`, and packs as data.

use std::fs;
use std::path::Path;

use ascq::{Options, Params, RowSet, Session};
use serde_json::{Value, json};

use crate::s3_server::S3Server;
use crate::support::{SAMPLE, Scratch, ascq, block_on, cut_short, files_under, python, read_json, rows, shared};

const RANKS: &str = "SELECT DISTINCT rank FROM kernels ORDER BY rank";

fn packed(data: &str, scratch: &Scratch) -> String {
    ascq(&["pack", data, &scratch.at("pack")]).exits(0);
    scratch.at("pack")
}

fn edit_manifest(pack: &str, edit: impl FnOnce(&mut Value)) {
    let file = format!("{pack}/ascq-manifest.json");
    let mut manifest = read_json(&file);
    edit(&mut manifest);
    fs::write(file, manifest.to_string()).unwrap();
}

fn table_file(pack: &str, table: &str) -> std::path::PathBuf {
    let [file] = &files_under(format!("{pack}/{table}"))[..] else { panic!("{table} is not one file") };
    file.clone()
}

fn in_order(rows: &RowSet) -> Vec<String> {
    let mut rows: Vec<_> = rows.to_json().unwrap().iter().map(Value::to_string).collect();
    rows.sort();
    rows
}

/// Compares every table of the pack, raw ones too, with the data's, and gives the number of rows.
fn assert_same_tables(data: &str, pack: &str) -> usize {
    let manifest = read_json(format!("{pack}/ascq-manifest.json"));
    block_on(async {
        let [live, pack] = [data, pack].map(|location| Session::open(location, Options::default()).unwrap());
        let mut count = 0;
        for table in manifest["tables"].as_object().unwrap().keys() {
            let sql = format!("SELECT * FROM \"{}\"", table.replacen("raw.", "raw\".\"", 1));
            let (expected, found) = (live.sql(&sql).await.unwrap(), pack.sql(&sql).await.unwrap());
            assert!(expected.schema == found.schema && in_order(&expected) == in_order(&found), "{table} of {data}");
            count += found.len();
        }
        assert_eq!(pack.diagnostics().problems(), live.diagnostics().problems());
        count
    })
}

#[test]
fn every_table_of_every_domain_has_the_same_rows_in_a_pack() {
    for data in [SAMPLE, "testdata/experts", "testdata/dumps/nan"] {
        assert!(assert_same_tables(data, &packed(data, &Scratch::new())) > 100, "{data}");
    }
}

#[test]
fn real_captures_have_the_same_rows_in_a_pack() {
    for data in ["db-level1", "cluster-8rank"].into_iter().filter_map(|name| shared(&format!("real/ascend/{name}"))) {
        assert!(assert_same_tables(&data, &packed(&data, &Scratch::new())) > 8, "{data}");
    }
}

#[test]
fn the_verdict_is_the_same_on_a_pack() {
    let scratch = Scratch::new();
    let findings = |data: &str| {
        block_on(async {
            let answer = Session::open(data, Options::default()).unwrap().run("slow-card", &Params::new()).await;
            let columns = ["scope", "ranks", "cause", "reason", "confidence", "evidence"].map(String::from);
            answer.unwrap().section("findings").unwrap().rows.select(&columns).unwrap().to_json().unwrap()
        })
    };
    let on_pack = findings(&packed(SAMPLE, &scratch));
    assert_eq!(on_pack[0]["ranks"], json!([2]));
    assert_eq!(on_pack, findings(SAMPLE));
}

#[test]
fn expert_flags_work_on_a_pack_whose_source_is_gone() {
    let scratch = Scratch::new();
    let pack = packed(&scratch.copy("testdata/experts", "experts"), &scratch);
    fs::remove_dir_all(scratch.at("experts")).unwrap();
    let nodes = |data: &str, flags: &[&str]| {
        ascq(&[&["sql", "SELECT max(node) FROM expert_placement", data, "--json"], flags].concat()).exits(0).json()
    };
    let flags = ["--gpus-per-node", "2"];
    assert_eq!(nodes(&pack, &flags), nodes("testdata/experts", &flags));
    assert_ne!(nodes(&pack, &flags), nodes(&pack, &[]));
}

#[test]
fn a_filter_reads_only_the_row_groups_of_its_ranks_and_steps() {
    let (scratch, series) = (Scratch::new(), 0..34_000);
    for rank in 0..2 {
        let folder = scratch.at(&format!("job/rank_{rank}_ascend_pt"));
        fs::create_dir_all(format!("{folder}/ASCEND_PROFILER_OUTPUT")).unwrap();
        fs::write(format!("{folder}/profiler_info_{rank}.json"), "{}").unwrap();
        let lines: String = series.clone().map(|n| format!("{},{n}\n", n % 2)).collect();
        fs::write(format!("{folder}/ASCEND_PROFILER_OUTPUT/step_trace_time.csv"), steps_of_a_rank()).unwrap();
        fs::write(format!("{folder}/ASCEND_PROFILER_OUTPUT/samples.csv"), format!("step,n\n{lines}")).unwrap();
    }
    let pack = packed(&scratch.at("job"), &scratch);
    // A flipped bit in the last row group, which is rank 1's step 1, shows who reads it.
    let file = table_file(&pack, "raw.samples");
    let mut bytes = fs::read(&file).unwrap();
    let place = bytes.len() * 9 / 10;
    bytes[place] ^= 1;
    fs::write(&file, bytes).unwrap();
    let sum =
        |filter: &str| ascq(&["sql", &format!("SELECT sum(n) AS n FROM raw.samples WHERE {filter}"), &pack, "--json"]);
    assert_eq!(sum("rank = 0").exits(0).json()[0]["n"], series.clone().sum::<i64>());
    assert_eq!(sum("step = 0").exits(0).json()[0]["n"], 2 * series.step_by(2).sum::<i64>());
    assert_eq!(sum("true").exits(3).says("is corrupt in bytes").says("ranks 0-1").json()[0]["n"], Value::Null);
    assert!(ascq(&["sql", "EXPLAIN SELECT * FROM step_trace WHERE rank = 2", &pack]).stdout.contains("parts=0"));
}

fn steps_of_a_rank() -> Vec<u8> {
    let files = files_under(crate::support::project(SAMPLE));
    fs::read(files.iter().find(|file| file.ends_with("step_trace_time.csv")).unwrap()).unwrap()
}

#[test]
fn a_pack_of_some_ranks_says_so() {
    let (scratch, count) = (Scratch::new(), "SELECT count(*) AS n FROM step_trace");
    ascq(&["pack", SAMPLE, &scratch.at("pack"), "--ranks", "1-2", "--steps", "2-3", "--no-raw"]).exits(0);
    let outcome = ascq(&["sql", count, &scratch.at("pack"), "--json"]).exits(0).says("only the ranks 1-2");
    assert_eq!(outcome.json()[0]["n"], 4);
    assert!(!Path::new(&scratch.at("pack/raw.kernel_details")).exists());
}

#[test]
fn a_pack_of_a_damaged_capture_still_names_the_damage() {
    let scratch = Scratch::new();
    let (data, pack) = (scratch.copy(SAMPLE, "job"), scratch.at("pack"));
    let file = cut_short(&data, "kernel_details.csv", 1).display().to_string();
    for _second_time_from_the_files_that_are_there in 0..2 {
        ascq(&["pack", &data, &pack]).exits(3).says(&file);
        let partial = ascq(&["sql", RANKS, &pack, "--json"]).exits(3).says(&file);
        assert_eq!(partial.json(), json!([{"rank": 0}, {"rank": 2}, {"rank": 3}]));
    }
    ascq(&["sql", "SELECT * FROM raw.kernel_details LIMIT 1", &pack]).exits(3).says(&file);
    assert_eq!(rows("SELECT count(*) FROM kernels WHERE rank = 0", &pack).len(), 1);
}

#[test]
fn a_changed_source_is_noticed_and_packing_again_rewrites_only_what_it_must() {
    let scratch = Scratch::new();
    let data = scratch.copy(SAMPLE, "job");
    let pack = packed(&data, &scratch);
    fs::write(format!("{data}/notes.csv"), "no table is made from this").unwrap();
    assert_eq!(ascq(&["sql", RANKS, &pack]).exits(0).stderr, "");

    let api = files_under(&data).into_iter().find(|file| file.ends_with("api_statistic.csv")).unwrap();
    let text = fs::read_to_string(&api).unwrap();
    fs::write(&api, &text[..=text.trim_end().rfind('\n').unwrap()]).unwrap();
    ascq(&["sql", RANKS, &pack]).exits(0).says("has changed since").says("api_statistic.csv was changed");

    let (before, written) =
        (files_under(&pack), |table| table_file(&pack, table).metadata().unwrap().modified().unwrap());
    let kernels_written = written("kernels");
    ascq(&["pack", &data, &pack]).exits(0).says("were already there");
    let after = files_under(&pack);
    assert_eq!((after.len(), written("kernels")), (before.len(), kernels_written));
    assert_eq!(after.iter().filter(|file| !before.contains(file)).count(), 2);
    assert_eq!(ascq(&["sql", RANKS, &pack]).exits(0).stderr, "");
    assert_same_tables(&data, &pack);
}

#[test]
fn a_pack_is_written_neither_into_the_data_nor_over_other_files() {
    let scratch = Scratch::new();
    let data = scratch.copy(SAMPLE, "job");
    std::os::unix::fs::symlink(&data, scratch.at("link")).unwrap();
    fs::create_dir(scratch.at("mine")).unwrap();
    fs::write(scratch.at("mine/thesis.txt"), "precious").unwrap();
    let before = files_under(scratch.at(""));
    for inside in ["job", "job/pack", "link/new/pack"] {
        ascq(&["pack", &data, &scratch.at(inside)]).exits(2).says("inside the data");
    }
    ascq(&["pack", &data, &scratch.at("mine")]).exits(2).says("thesis.txt");
    ascq(&["pack", &data, &scratch.at("mine/thesis.txt")]).exits(2).says("is a file");
    ascq(&["pack", &scratch.at("mine"), &scratch.at("pack")]).exits(2).says("no ");
    assert_eq!(files_under(scratch.at("")), before);
}

#[test]
fn a_damaged_pack_is_named_and_packing_again_mends_it() {
    let scratch = Scratch::new();
    let pack = packed(SAMPLE, &scratch);
    let (file, manifest) = (table_file(&pack, "kernels"), format!("{pack}/ascq-manifest.json"));
    let whole = fs::read(&file).unwrap();
    let flipped = |place: usize| whole.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == place)).collect();
    for (content, cause) in [
        (flipped(whole.len() / 3), "is corrupt in"),
        (flipped(whole.len() - 50), "footer"),
        (whole[..99].to_vec(), "99 bytes"),
    ] {
        fs::write(&file, content).unwrap();
        let outcome = ascq(&["sql", "SELECT * FROM kernels", &pack, "--json"]).exits(3).says(cause);
        assert_eq!(outcome.says(file.to_str().unwrap()).json(), json!([]));
    }
    fs::remove_file(table_file(&pack, "comm_ops")).unwrap();
    ascq(&["sql", "SELECT * FROM comm_ops", &pack]).exits(3).says("it is missing");
    assert_eq!(rows("SELECT * FROM step_trace", &pack).len(), 20);

    fs::write(&manifest, &fs::read(&manifest).unwrap()[..500]).unwrap();
    ascq(&["sql", RANKS, &pack]).exits(2).says("the manifest is damaged").says("line");
    fs::remove_file(&manifest).unwrap();
    ascq(&["sql", RANKS, &pack]).exits(2).says("no ascq-manifest.json");
    assert_same_tables(SAMPLE, &packed(SAMPLE, &scratch));
}

#[test]
fn a_manifest_may_be_saved_again_but_not_changed() {
    let scratch = Scratch::new();
    let pack = packed(SAMPLE, &scratch);
    edit_manifest(&pack, |manifest| {
        manifest["source"] = json!("/moved");
        manifest.sort_all_objects();
    });
    assert_eq!(rows(RANKS, &pack).len(), 4);
    for (key, value) in [("/files/0/rows", json!(0)), ("/files/0/ranks/1", json!(1)), ("/files", json!([]))] {
        edit_manifest(&pack, |manifest| *manifest["tables"]["kernels"].pointer_mut(key).unwrap() = value);
        ascq(&["sql", RANKS, &pack, "--ranks", "2"]).exits(2).says("ascq-manifest.json").says("fails its checksum");
        assert_eq!(rows(RANKS, &packed(SAMPLE, &scratch)).len(), 4);
    }
}

#[test]
fn a_changed_or_lost_copy_of_an_expert_file_gives_no_answer() {
    let scratch = Scratch::new();
    let pack = packed("testdata/experts", &scratch);
    let load = files_under(&pack).into_iter().find(|file| file.ends_with("load.json")).unwrap();
    let tokens = || ascq(&["sql", "SELECT sum(tokens) FROM expert_load", &pack, "--gpus-per-node", "2"]);
    fs::write(&load, fs::read_to_string(&load).unwrap().replace('7', "6")).unwrap();
    tokens().exits(2).says("load.json: it was edited or is corrupt");
    fs::remove_file(&load).unwrap();
    tokens().exits(2).says("load.json: it is missing");
    packed("testdata/experts", &scratch);
    tokens().exits(0);
}

#[test]
fn additions_are_tolerated_and_a_newer_format_is_refused() {
    let scratch = Scratch::new();
    let pack = packed(SAMPLE, &scratch);
    edit_manifest(&pack, |manifest| {
        manifest["a_later_key"] = json!(true);
        manifest["tables"]["a_later_table"] = manifest["tables"]["ranks"].clone();
        // A file with other columns than the table has now: some more, some fewer.
        manifest["tables"]["op_statistic"] = manifest["tables"]["step_trace"].clone();
        manifest["tables"].as_object_mut().unwrap().remove("api_statistic");
        let mut checked = manifest.clone();
        checked.as_object_mut().unwrap().retain(|key, _| !["crc32", "source", "sources"].contains(&key.as_str()));
        checked.sort_all_objects();
        manifest["crc32"] = crc32fast::hash(checked.to_string().as_bytes()).into();
    });
    let counts = "SELECT count(rank) AS ranks, count(op_type) AS types FROM op_statistic";
    let outcome = ascq(&["sql", counts, &pack, "--json"]).exits(0).says("older than op_statistic.op_type");
    assert_eq!(outcome.json(), json!([{"ranks": 20, "types": 0}]));
    ascq(&["sql", "SELECT * FROM api_statistic", &pack]).exits(0).says("older than api_statistic");

    edit_manifest(&pack, |manifest| drop(manifest.as_object_mut().unwrap().remove("crc32")));
    ascq(&["sql", RANKS, &pack]).exits(2).says("fails its checksum");

    edit_manifest(&pack, |manifest| *manifest = json!({"format_version": 2, "tables": "of another shape"}));
    ascq(&["sql", RANKS, &pack]).exits(2).says("format version 2").says("newer ascq");
    ascq(&["pack", SAMPLE, &pack]).exits(2).says("format version 2");
}

#[test]
fn a_bucket_takes_and_serves_a_pack() {
    let Some(server) = S3Server::for_uploads() else { return };
    let (data, pack) = (server.add(SAMPLE, "job"), "s3://data/packs/job");
    server.ascq(&["pack", &data, "s3://data/job/pack"]).exits(2).says("inside the data");
    server.ascq(&["pack", &data, pack, "--ranks", "0"]).exits(0);
    server.ascq(&["pack", &data, pack]).exits(0);
    server.ascq(&["pack", &data, pack]).exits(0).says("were already there");
    table_file(server.path("packs/job").to_str().unwrap(), "kernels");
    let totals = "SELECT rank, count(*), max(duration_us) FROM kernels GROUP BY rank ORDER BY rank";
    assert_eq!(server.ascq(&["sql", totals, pack, "--json"]).exits(0).json(), json!(rows(totals, SAMPLE)));
    server.ascq(&["sql", "SELECT 1", "-o", "s3://data/job/one_more_rank/kernel_details.csv"]).exits(0);
    server.ascq(&["sql", totals, pack]).exits(0).says("one_more_rank/kernel_details.csv is new");
}

#[test]
fn duckdb_and_pandas_open_packs_and_parquet_output_as_the_manual_shows() {
    python("open_parquet.py", "duckdb, pandas, pyarrow", &[&Scratch::new().at("")]);
}

/// The pack is never made again: it stands for those that users already have.
#[test]
fn a_stored_pack_of_format_version_1_still_answers() {
    const PACK: &str = "testdata/packs/v1";
    let manifest = read_json(crate::support::project(PACK).join("ascq-manifest.json"));
    assert_eq!(manifest["format_version"], 1);
    block_on(async {
        let session = Session::open(PACK, Options::default()).unwrap();
        for (table, entry) in manifest["tables"].as_object().unwrap() {
            let names = entry["columns"].as_array().unwrap().iter().map(|column| column["name"].to_string());
            let sql = format!("SELECT {} FROM {table}", names.collect::<Vec<_>>().join(", "));
            assert_eq!(session.sql(&sql).await.unwrap().len(), entry["files"][0]["rows"], "{table}");
        }
        assert_eq!(session.diagnostics().problems(), []);
    });
    let first = |args: &[&str]| ascq(&[&["run"], args, &[PACK, "--json"]].concat()).exits(0).json()[0].clone();
    let finding = first(&["slow-card", "--section", "findings"]);
    assert_eq!((&finding["ranks"], &finding["reason"]), (&json!([2]), &json!("degraded_hardware")));
    assert_eq!(first(&["nan-origin"])["rank"], 1);
    assert_eq!(rows("SELECT sum(tokens) AS n FROM expert_load", PACK), [json!({"n": 2794202.0})]);
    assert_eq!(first(&["expert-policies", "--gpus-per-node", "1"])["same_node"], 0.0);
}

#[test]
fn a_file_that_another_tool_rewrote_is_read_if_it_holds_the_same_rows() {
    use parquet::arrow::ArrowWriter;
    use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
    let scratch = Scratch::new();
    let pack = scratch.at("pack");
    ascq(&["pack", SAMPLE, &pack, "--no-raw"]).exits(0);
    let file = crate::support::files_under(format!("{pack}/kernels")).remove(0);
    let reader = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(&file).unwrap()).unwrap();
    let batches: Vec<_> = reader.with_batch_size(100).build().unwrap().map(Result::unwrap).collect();
    let sql = "SELECT rank, count(*), max(start_ns), max(name) FROM kernels GROUP BY 1 ORDER BY 1";
    let rewritten = |batches: &[arrow::array::RecordBatch]| {
        let mut writer =
            ArrowWriter::try_new(std::fs::File::create(&file).unwrap(), batches[0].schema(), None).unwrap();
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        writer.close().unwrap();
        ascq(&["sql", sql, &pack, "--json"])
    };
    assert_eq!(rewritten(&batches).exits(0).says("rewrote").json(), ascq(&["sql", sql, SAMPLE, "--json"]).json());
    rewritten(&batches[1..]).exits(3).says("where the manifest lists");
}
