//! `--memory-limit`: what can spill does, and the rest fails with advice.

use serde_json::json;

use crate::support::{Outcome, SAMPLE, Scratch, Verdict, ascq, command, command_after, simulated};

/// Some 100 bytes in each row, in no order.
fn wide_rows(count: usize) -> String {
    format!("(SELECT value * 7919 % {count} AS id, repeat('x', 80) || value AS label FROM range({count}))")
}

/// Runs `sql` with few files and little memory, and checks that the spill folder is left empty.
fn limited(sql: &str, limit: &str) -> Outcome {
    let scratch = Scratch::new();
    let args = ["sql", sql, "--memory-limit", limit, "--threads", "2", "--json"];
    let outcome = Outcome::of(command_after("ulimit -n 256").env("TMPDIR", scratch.at("")).args(args));
    assert_eq!(std::fs::read_dir(scratch.at("")).unwrap().count(), 0);
    outcome
}

#[test]
fn a_sort_and_an_aggregation_spill_and_still_give_the_right_answer() {
    let rows = wide_rows(200_000);
    let numbered = format!("SELECT id, label, row_number() OVER (ORDER BY id) - 1 AS place FROM {rows}");
    let sort = format!("SELECT count(label) AS n FROM ({numbered}) WHERE id = place");
    let groups = format!("SELECT sum(n) AS n FROM (SELECT label, count(*) AS n FROM {rows} GROUP BY label)");
    for sql in [sort, groups] {
        assert_eq!(limited(&sql, "16M").exits(0).json()[0]["n"], 200_000);
        let plan = limited(&format!("EXPLAIN ANALYZE {sql}"), "16M").exits(0).stdout;
        assert!(plan.split("spill_count=").skip(1).any(|count| !count.starts_with('0')), "{plan}");
    }
}

#[test]
fn texts_that_batches_share_are_not_taken_for_a_full_memory() {
    let texts = "SELECT arrow_cast(rpad(CAST(value AS TEXT), 400, '.'), 'Utf8View') AS text FROM range(250000)";
    let one_batch = format!("SELECT text, count(*) OVER () AS total FROM ({texts})");
    let sorted = format!("SELECT total, row_number() OVER (ORDER BY text DESC) AS place FROM ({one_batch})");
    let sql = format!("SELECT max(place + total) AS n FROM ({sorted})");
    assert_eq!(limited(&sql, "2G").exits(0).json()[0]["n"], 500_000);
}

#[test]
fn a_join_that_cannot_spill_fails_with_advice() {
    let rows = wide_rows(400_000);
    let join = format!("SELECT count(*) FROM {rows} a JOIN {rows} b USING (label)");
    limited(&join, "16M").exits(2).says("a join").says("limit of 16.0 MiB. Raise --memory-limit");
}

#[test]
fn a_join_without_keys_fails_with_advice_too() {
    let join = "SELECT count(*) FROM (SELECT value AS a FROM range(3000000) WHERE value % 7 <> 0) \
        LEFT JOIN (SELECT value AS b FROM range(3000000) WHERE value % 2000000 = 1) ON a + b < 5";
    limited(join, "16M").exits(2).says("a join").says("Raise --memory-limit");
}

#[test]
fn a_window_that_no_pool_counts_is_stopped() {
    let window = "SELECT max(total - length(label)) FROM (SELECT label, sum(value) OVER () AS total \
        FROM (SELECT value, repeat('x', 1000) || value AS label FROM range(3000000)))";
    limited(window, "16M").exits(2).says("cannot spill").says("--memory-limit");
}

#[test]
fn a_large_named_query_waits_on_disk_for_others_but_counts_as_an_answer() {
    let scratch = Scratch::new();
    std::fs::write(scratch.at("wide.sql"), format!("-- Many rows.\nSELECT * FROM {}", wide_rows(200_000))).unwrap();
    let run = |folder: &str, args: &[&str], limit| {
        Outcome::of(command().env("TMPDIR", folder).args(args).args([
            "--json",
            "--queries",
            &scratch.at(""),
            "--memory-limit",
            limit,
        ]))
    };
    let sql = ["sql", "SELECT sum(id) AS ids, sum(length(label)) > 16e6 AS is_whole FROM wide"];
    for folder in [scratch.at(""), scratch.at("missing")] {
        assert_eq!(run(&folder, &sql, "8M").exits(0).json(), json!([{"ids": 19_999_900_000i64, "is_whole": true}]));
    }
    run(&scratch.at(""), &["run", "wide", SAMPLE], "8M").exits(2).says("keeping the result");
    run(&scratch.at(""), &sql, "plenty").exits(2).says("is not a size");
}

#[test]
fn a_verdict_is_the_same_when_calls_and_tracks_wait_on_disk() {
    let job = simulated("--workload moe --fused --tp 2 --dp 4 --steps 3 --fault degraded_hardware:rank=3,factor=1.3");
    let data = job.path().to_str().unwrap();
    let is_spooled = |table: &str, limit| {
        let plan = ascq(&["sql", &format!("EXPLAIN SELECT * FROM {table}"), data, "--memory-limit", limit, "--json"]);
        plan.exits(0).stdout.contains("SpoolExec")
    };
    for table in ["_calls", "_kernel_pieces", "_model"] {
        assert!(is_spooled(table, "16M") && !is_spooled(table, "4G"), "{table}");
    }
    let answer = |limit| ascq(&["run", "why-slow", data, "--memory-limit", limit, "--json"]).exits(0).json();
    assert_eq!(answer("16M"), answer("4G"));
    Verdict::with(&job, &["--memory-limit", "16M"]).says("conclusion", "Rank 3 is a slow card");
}

#[test]
fn a_query_by_rank_sees_each_rank_whole_and_only_a_few_at_a_time() {
    let scratch = Scratch::new();
    let queries = [
        ("many", "-- Rows.\nSELECT value / 3000 AS rank, value AS n FROM range(30000)"),
        ("few", "-- Has a rank that the other lacks.\nSELECT value AS rank FROM range(11)"),
        (
            "joined",
            "-- Counts.\n-- @by-rank\nSELECT f.rank, count(n) AS n, count(*) OVER () AS together FROM few f LEFT JOIN many m ON m.rank = f.rank GROUP BY f.rank",
        ),
    ];
    queries.iter().for_each(|(name, sql)| std::fs::write(scratch.at(&format!("{name}.sql")), sql).unwrap());
    let sql = "SELECT count(*) AS ranks, sum(n) AS n, max(together) AS together FROM joined";
    let counts =
        |limit| ascq(&["sql", sql, "--queries", &scratch.at(""), "--memory-limit", limit, "--json"]).exits(0).json();
    assert_eq!(counts("4G"), json!([{"ranks": 11, "n": 30000, "together": 11}]));
    assert_eq!(counts("16M"), json!([{"ranks": 11, "n": 30000, "together": 2}]));
}

#[test]
fn a_sort_on_more_threads_than_the_limit_can_feed_spills() {
    let sql = format!("SELECT * FROM {} ORDER BY id", wide_rows(1_000_000));
    ascq(&["sql", &sql, "--threads", "32", "--memory-limit", "64M", "--format", "parquet", "-o", "/dev/null"]).exits(0);
}
