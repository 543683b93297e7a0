//! `--memory-limit`: what can spill does, and the rest fails with advice.

use crate::support::{Outcome, Scratch, ascq, command_after};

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
fn the_results_of_named_queries_count() {
    let scratch = Scratch::new();
    std::fs::write(scratch.at("wide.sql"), format!("-- Many rows.\nSELECT * FROM {}", wide_rows(200_000))).unwrap();
    let count =
        |limit| ascq(&["sql", "SELECT count(*) FROM wide", "--queries", &scratch.at(""), "--memory-limit", limit]);
    count("8M").exits(2).says("keeping the result");
    count("80M").exits(0);
    count("plenty").exits(2).says("is not a size");
}

#[test]
fn a_sort_on_more_threads_than_the_limit_can_feed_spills() {
    let sql = format!("SELECT * FROM {} ORDER BY id", wide_rows(1_000_000));
    ascq(&["sql", &sql, "--threads", "32", "--memory-limit", "64M", "--format", "parquet", "-o", "/dev/null"]).exits(0);
}
