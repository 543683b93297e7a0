//! Totals hold what was asked for: no more steps, and no fewer rows.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;

use serde_json::json;

use super::{Data, KERNEL_HEADER, assert_close, cut, query};
use crate::support::{Outcome, SAMPLE, Scratch, ascq, files_under, project};

#[test]
fn a_long_kernel_list_that_is_cut_at_a_line_end_is_damage() {
    const ROWS: usize = 40_000;
    let (data, mut list) = (Data::new(), format!("{KERNEL_HEADER}\n"));
    (0..ROWS).for_each(|row| writeln!(list, "1,{:x<1000},Add,AI_CORE,{},10,,1", "", 1000 + 10 * row).unwrap());
    let file = data.output("a", 0, "kernel_details.csv", &list);
    data.output("a", 0, "op_statistic.csv", format!("OP Type,Count,Total Time(us)\nAdd,{ROWS},{}\n", 10 * ROWS));
    let count = "SELECT count(*) FROM kernels";
    data.sql(count).exits(0).gives(json!([[ROWS]]));
    cut(&file, |bytes| bytes[..36 << 20].iter().rposition(|&byte| byte == b'\n').unwrap() + 1);
    data.sql(count).exits(3).says("cut short").gives(json!([[0]]));
    ascq(&["pack", data.text(), &Scratch::new().at("pack"), "--no-raw"]).exits(3).says("cut short");
}

#[test]
fn a_file_that_one_rank_lacks_is_noted() {
    let data = Data::copy_of(project(SAMPLE), |_| true);
    fs::remove_file(data.file(1, "kernel_details.csv")).unwrap();
    data.sql("SELECT count(*) FROM kernels").exits(0).says("no rows of rank 1").says("kernel_details.csv");
    ascq(&["run", "slow-card", data.text()]).exits(0).says("no rows of rank 1");
    assert_eq!(data.sql("SELECT count(*) FROM api_calls").exits(0).stderr, "");
}

fn gzip_all(folder: &str) {
    for file in files_under(folder) {
        let packed = fs::File::create(format!("{}.gz", file.display())).unwrap();
        flate2::write::GzEncoder::new(packed, flate2::Compression::fast())
            .write_all(&fs::read(&file).unwrap())
            .unwrap();
        fs::remove_file(file).unwrap();
    }
}

#[test]
fn any_input_may_be_compressed() {
    let databases = Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --steps 1 --export db");
    let cases = [
        (SAMPLE, "slow-card"),
        (databases.text(), "step-summary"),
        ("testdata/dumps/nan", "nan-origin"),
        ("testdata/experts", "expert-policies"),
    ];
    for (plain, name) in cases {
        let data = Data::copy_of(project(plain), |_| true);
        gzip_all(data.text());
        let answer = |data: &str| ascq(&["run", name, data, "--json"]).exits(0).stdout.replace(data, "");
        assert_eq!(answer(data.text()), answer(plain));
    }
    let data = Data::copy_of(project(SAMPLE), |_| true);
    let lists = [0, 1].map(|rank| format!("{}.gz", data.file(rank, "kernel_details.csv").display()));
    gzip_all(data.text());
    query("SELECT DISTINCT rank FROM kernels", &lists[1]).exits(0).gives(json!([[1]]));
    cut(lists[0].as_ref(), |bytes| bytes.len() / 2);
    fs::write(&lists[1], b"\xfd7zXZ\0").unwrap();
    let outcome = data.sql("SELECT DISTINCT rank FROM kernels ORDER BY 1").exits(3);
    outcome.says("cut short or corrupt").says("compressed as .xz").gives(json!([[2], [3]]));
}

#[test]
fn totals_follow_the_steps_or_are_refused() {
    let narrowed =
        |sql: &str, data: &str, steps: &str| -> Outcome { ascq(&["sql", sql, data, "--json", "--steps", steps]) };
    let (databases, scratch) =
        (Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --steps 3 --export db"), Scratch::new());
    let (pack, short_pack) = (scratch.at("pack"), scratch.at("short"));
    ascq(&["pack", SAMPLE, &pack, "--no-raw"]).exits(0);
    ascq(&["pack", SAMPLE, &short_pack, "--no-raw", "--steps", "2"]).exits(0);
    let totals = |table: &str| format!("SELECT rank, sum(count), sum(total_us) FROM {table} GROUP BY 1 ORDER BY 1");
    let calls = |table: &str| {
        format!("SELECT rank, count(*), sum(duration_us) FROM {table} WHERE step = 2 GROUP BY 1 ORDER BY 1")
    };
    for data in [SAMPLE, &pack, databases.text()] {
        assert_close(&narrowed(&totals("op_statistic"), data, "2").exits(0), &query(&calls("kernels"), data), 1e-3);
    }
    assert_close(&query(&totals("op_statistic"), &short_pack), &query(&calls("kernels"), SAMPLE), 1e-3);
    assert_close(&narrowed(&totals("api_statistic"), databases.text(), "2"), &databases.sql(&calls("api_calls")), 1e-3);
    narrowed(&totals("api_statistic"), SAMPLE, "2").exits(2).says("covers the whole capture");
    let diff = |name: &str| ascq(&["run", name, SAMPLE, "--json", "--steps", "2", "--slow", "2"]);
    let whole = ascq(&["run", "op-diff", SAMPLE, "--json", "--slow", "2"]).json();
    assert_eq!(diff("op-diff").exits(0).json()[0]["slow_count"].as_i64().unwrap() * 5, whole[0]["slow_count"]);
    diff("api-diff").exits(2).says("no record of single calls");
    query(&totals("api_statistic"), &short_pack).exits(2).says("covers the whole capture");
    assert_close(
        &narrowed(&totals("api_statistic"), SAMPLE, "0-9").exits(0),
        &query(&totals("api_statistic"), SAMPLE),
        1e-3,
    );
}
