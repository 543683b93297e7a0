//! `run`, `sql`, `list` and `describe`, through the real binary.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Outcome, SAMPLE, ascq, command, project, rows};

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn the_readme_shows_the_real_output() {
    let report = ascq(&["run", "slow-card", SAMPLE]).exits(0).stdout;
    assert!(fs::read_to_string(project("README.md")).unwrap().contains(&report), "the README should show:\n{report}");
}

#[test]
fn a_finding_fails_only_on_request() {
    let found =
        ascq(&["run", "slow-card", SAMPLE, "--section", "findings", "--json", "--fail-on-finding"]).exits(1).json();
    assert_eq!((&found[0]["ranks"], &found[0]["reason"]), (&json!([2]), &json!("degraded_hardware")));
    ascq(&["run", "slow-card", SAMPLE, "--min-share", "0.5", "--fail-on-finding"]).exits(0);
}

#[test]
fn ranks_and_steps_narrow_the_input() {
    let sql = "SELECT rank, step FROM step_trace ORDER BY rank";
    let found = ascq(&["sql", sql, SAMPLE, "--ranks", "1,3", "--steps", "2", "--json"]).exits(0).json();
    assert_eq!(found, json!([{"rank": 1, "step": 2}, {"rank": 3, "step": 2}]));
}

#[test]
fn a_filter_on_rank_opens_only_those_ranks() {
    for filter in ["rank = 2", "rank IN (SELECT rank FROM step_summary WHERE computing_excess_ms > 1)"] {
        let plan = rows(&format!("EXPLAIN SELECT name FROM kernels WHERE {filter}"), SAMPLE);
        assert!(json!(plan).to_string().contains("table=kernels, parts=1,"), "{plan:?}");
    }
}

#[test]
fn a_folder_without_a_profile_says_what_was_looked_for() {
    let empty = folder_with(&[]);
    let outcome = ascq(&["run", "slow-card", empty.path().to_str().unwrap()]).exits(2).says("ASCEND_PROFILER_OUTPUT");
    assert_eq!(outcome.stdout, "");
    ascq(&["run", "slow-card", "no/such/folder"]).exits(2).says("no/such/folder");
}

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    ascq(&["run", "slow-crad"]).exits(2).says("the closest is 'slow-card'");
    ascq(&["run", "op-diff", "--param", "tpo=3"]).exits(2).says("the closest is 'top'");
    ascq(&["sql", "SELECT * FROM kernel"]).exits(2).says("the closest is 'kernels'");
    ascq(&["describe", "pick_expret"]).exits(2).says("the closest is 'pick_expert'");
    ascq(&["run", "what-if", SAMPLE]).exits(2).says("--fix");
}

#[test]
fn a_querys_parameters_are_its_flags() {
    assert!(ascq(&["run", "op-diff", "--help"]).exits(0).stdout.contains("--slow-path"));
    let by_flag =
        ascq(&["run", "op-diff", SAMPLE, "--slow", "2", "--fast", "1", "--top", "2", "--json"]).exits(0).json();
    assert_eq!(by_flag, json!(rows("SELECT * FROM op_diff(slow => 2, fast => 1, top => 2)", SAMPLE)));
    assert_eq!(by_flag[0]["op_type"], "MatMulV3");
}

#[test]
fn two_files_can_stand_for_the_ranks() {
    let header = "OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)\n";
    let folder = folder_with(&[
        ("a.csv", &format!("{header}MatMul,AI_CORE,2,30,15,15,15,100\n")),
        ("b.csv", &format!("{header}MatMul,AI_CORE,2,10,5,5,5,100\n")),
    ]);
    let args = ["run", "op-diff", "--slow-path", "a.csv", "--fast-path", "b.csv", "--json"];
    let diff = Outcome::of(command().current_dir(&folder).args(args)).exits(0).json();
    assert_eq!(diff[0]["diff_total_time_us"], 20.0);
}

#[test]
fn a_users_query_takes_text_as_text() {
    let folder = folder_with(&[(
        "echo.sql",
        "-- Echo.\n-- @param say TEXT What to say.\nSELECT $say AS said FROM ranks LIMIT 1",
    )]);
    let hostile = "'; DROP TABLE ranks; -- $say";
    let said = ascq(&["run", "echo", SAMPLE, "--queries", folder.path().to_str().unwrap(), "--say", hostile, "--json"])
        .exits(0)
        .json();
    assert_eq!(said, json!([{"said": hostile}]));
}

#[test]
fn a_faulty_query_file_is_named() {
    let run = |files| ascq(&["run", "a", SAMPLE, "--queries", folder_with(files).path().to_str().unwrap()]).exits(2);
    run(&[("a.sql", "-- A.\n-- @param n NUMBER = 1\nSELECT 1")]).says("a.sql: line 2: 'NUMBER'");
    run(&[("a.sql", "-- A.\nSELECT nothing FROM ranks")]).says("a.sql").says("nothing");
    run(&[("a.sql", "SELECT * FROM b"), ("b.sql", "SELECT * FROM a")]).says("in a circle");
}

#[test]
fn sql_cannot_write() {
    let folder = folder_with(&[]);
    let target = folder.path().join("out.csv");
    for sql in [
        "COPY (SELECT 1) TO 'X'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'X'",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'X'",
    ] {
        ascq(&["sql", &sql.replace("'X'", &format!("'{}'", target.display()))]).exits(2).says("only a query");
    }
    assert!(!target.exists());
}

#[test]
fn sql_comes_from_a_file_or_standard_input() {
    let sql = "SELECT count(*) + $extra AS n FROM ranks;";
    let folder = folder_with(&[("q.sql", sql)]);
    let file = folder.path().join("q.sql");
    assert_eq!(
        ascq(&["sql", "-f", file.to_str().unwrap(), SAMPLE, "--param", "extra=1", "--format", "csv"]).exits(0).stdout,
        "n\n5\n"
    );

    let mut piped = command();
    piped.args(["sql", "-", "--param", "extra=2", "--format", "csv"]).env("ASCQ_DATA", SAMPLE);
    let mut child = piped.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(sql.as_bytes()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"n\n6\n");
}

#[test]
fn a_negative_parameter_can_be_negated() {
    assert_eq!(ascq(&["sql", "SELECT -$by AS n", "--param", "by=-3", "--format", "csv"]).exits(0).stdout, "n\n3\n");
}

#[test]
fn list_and_describe_show_queries_tables_and_functions() {
    let listed = ascq(&["list", "--format", "csv"]).exits(0).stdout;
    for entry in ["report,slow-card,", "query,op-diff,", "table,kernels,", "function,match_calls,"] {
        assert!(listed.contains(entry), "{entry}");
    }
    assert!(!listed.contains(",_"));
    assert!(ascq(&["describe", "op-diff"]).exits(0).stdout.contains("LIMIT $top"));
}

#[test]
fn a_closed_pipe_keeps_the_status_and_a_foreign_extension_is_refused() {
    let mut command = crate::support::command();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        command.args(["run", "slow-card", SAMPLE, "--fail-on-finding"]).stdout(writer).status().unwrap().code(),
        Some(1)
    );
    let scratch = crate::support::Scratch::new();
    ascq(&["sql", "SELECT 1", "-o", &scratch.at("k.xlsx")]).exits(2).says("does not write .xlsx");
    ascq(&["sql", "SELECT 1", "-o", &scratch.at("k.txt")]).exits(0);
    assert_eq!(crate::support::files_under(scratch.at("")).len(), 1);
}
