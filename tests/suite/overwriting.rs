//! Output never replaces input, whether or not the command reads it, and may replace earlier output anywhere.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Outcome, SAMPLE, Scratch, ascq, command, files_under};

#[track_caller]
fn assert_refused(args: &[&str], file: &str) {
    let before = fs::read(file).unwrap();
    ascq(&[args, &["-o", file]].concat()).exits(2).says(file).says("one of the input files");
    assert_eq!(fs::read(file).unwrap(), before);
}

fn first(folder: &str, name: &str) -> String {
    let found = files_under(folder).into_iter().find(|file| file.to_string_lossy().ends_with(name));
    found.unwrap().to_str().unwrap().to_owned()
}

#[test]
fn no_file_of_the_data_or_the_baseline_is_replaced() {
    let scratch = Scratch::new();
    let job = scratch.copy(SAMPLE, "job");
    let steps = first(&job, "step_trace_time.csv");
    fs::write(steps.replace("step_trace_time", "l2_cache"), "Hit Rate\n1\n").unwrap();
    let (dump, experts, pack) =
        (scratch.copy("testdata/dumps/nan", "dump"), scratch.copy("testdata/experts", "experts"), scratch.at("pack"));
    ascq(&["pack", &experts, &pack]).exits(0);
    let cases = [
        (&job, "step_trace_time.csv"),
        (&job, "profiler_info_1.json"),
        (&job, "l2_cache.csv"),
        (&dump, "stack.json"),
        (&experts, "load.json"),
        (&pack, "ascq-manifest.json"),
        (&pack, ".parquet"),
    ];
    for (data, name) in cases {
        assert_refused(&["sql", "SELECT 1", data], &first(data, name));
        assert_refused(&["sql", "SELECT 1", SAMPLE, "--baseline", data], &first(data, name));
    }
    assert_refused(&["report", &job], &steps);
    assert_refused(&["export", "dispatch", &experts, "--baseline", &job], &first(&job, "communication.json"));

    let copies = first(&pack, "load.json");
    ascq(&["pack", copies.trim_end_matches("/load.json"), &pack]).exits(2).says("would be replaced");
}

#[test]
fn a_link_does_not_hide_that_a_file_is_input() {
    let scratch = Scratch::new();
    let job = scratch.copy(SAMPLE, "job");
    let steps = first(&job, "step_trace_time.csv");
    fs::create_dir(scratch.at("links")).unwrap();
    symlink(&job, scratch.at("links/job")).unwrap();
    symlink(&steps, scratch.at("out.csv")).unwrap();
    assert_refused(&["sql", "SELECT 1", &scratch.at("links")], &steps);
    assert_refused(&["sql", "SELECT 1", &job], &scratch.at("out.csv"));
}

#[test]
fn no_file_that_the_command_names_is_replaced() {
    let scratch = Scratch::new();
    let (query, other) = (scratch.at("own.sql"), scratch.at("renamed.txt"));
    fs::write(&query, "SELECT 1 AS n").unwrap();
    fs::write(&other, "anything").unwrap();
    assert_refused(&["sql", "-f", &query, SAMPLE], &query);
    assert_refused(&["run", "own", SAMPLE, "--queries", &scratch.at("")], &query);
    assert_refused(&["sql", "SELECT 1", &other], &other);
    for flag in ["--placement", "--load", "--baseline"] {
        assert_refused(&["sql", "SELECT 1", SAMPLE, flag, &other], &other);
    }
}

#[test]
fn earlier_output_is_replaced_also_inside_the_data() {
    let scratch = Scratch::new();
    let (job, experts) = (scratch.copy(SAMPLE, "job"), scratch.copy("testdata/experts", "experts"));
    let beside_a_file = first(&job, "step_trace_time.csv").replace("step_trace_time", "result");
    let cases: [(&str, &[&str], &str); 6] = [
        (&experts, &["report", "."], "report.html"),
        (&experts, &["export", "dispatch", "."], "dispatch.json"),
        (&experts, &["sql", "SELECT * FROM expert_load", "."], "my_load.json"),
        (&job, &["sql", "SELECT * FROM step_trace", "."], &beside_a_file),
        (&job, &["sql", "SELECT * FROM step_trace", "."], "task_time.csv"),
        (&job, &["sql", "SELECT * FROM step_trace", "."], "../step_trace_time.csv"),
    ];
    for (folder, args, file) in cases {
        for _again in 0..2 {
            Outcome::of(command().current_dir(folder).args(args).args(["-o", file])).exits(0);
        }
    }
}

#[test]
fn inside_a_capture_only_our_own_files_are_replaced() {
    let scratch = Scratch::new();
    let job = scratch.copy(SAMPLE, "job");
    let (kernels, steps) = (first(&job, "kernel_details.csv"), first(&job, "step_trace_time.csv"));
    let unknown = kernels.replace("kernel_details", "next_years_table");
    fs::write(&unknown, "a,b\n1,2\n").unwrap();
    for data in [&job, &kernels, "testdata/experts"] {
        [&steps, &unknown].into_iter().for_each(|file| assert_refused(&["sql", "SELECT 1", data], file));
    }
    fs::create_dir(scratch.at("loose")).unwrap();
    let loose = ["kernel_details.csv", "l2_cache.csv"].map(|name| scratch.at(&format!("loose/{name}")));
    loose.iter().for_each(|file| _ = fs::copy(&kernels, file).unwrap());
    assert_refused(&["sql", "SELECT 1", &loose[0]], &loose[1]);
    let edited = kernels.replace("kernel_details", "result");
    ascq(&["sql", "SELECT 1", &job, "-o", &edited]).exits(0);
    fs::write(&edited, "someone's notes").unwrap();
    assert_refused(&["sql", "SELECT 1", &job], &edited);
}
