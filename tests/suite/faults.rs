//! Ctrl-C, a kill and a full disk leave the old file whole, and no new one that looks valid.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Outcome, SAMPLE, Scratch, ascq, command, command_after, files_under, rows};

const ENDLESS: &str = "SELECT value FROM range(100000000000)";

/// Starts `command`, sends it `signal` once `is_ready`, and checks that it died of that.
fn interrupt(command: &mut Command, signal: i32, is_ready: impl Fn() -> bool) {
    // SAFETY: `signal` may be called between fork and exec. A test run in the background would ignore Ctrl-C.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let started = Instant::now();
    while !is_ready() && started.elapsed() < Duration::from_secs(120) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be interrupted");
        std::thread::sleep(Duration::from_millis(2));
    }
    // SAFETY: the child has not been waited for, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, signal) };
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
    assert!(started.elapsed() < Duration::from_secs(120), "it never became ready");
}

/// No file may grow beyond this many blocks of 512 bytes.
fn on_a_full_disk(blocks: u32, args: &[&str]) -> Outcome {
    Outcome::of(command_after(&format!("ulimit -f {blocks}")).args(args))
}

fn contents(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    files_under(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

fn is_hidden(file: &std::path::Path) -> bool {
    file.file_name().unwrap().to_string_lossy().starts_with('.')
}

#[test]
fn an_interrupted_output_leaves_the_old_file() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let scratch = Scratch::new();
        let file = scratch.at("result.csv");
        fs::write(&file, "old").unwrap();
        let is_writing = || files_under(scratch.at("")).iter().any(|file| file.metadata().is_ok_and(|it| it.len() > 3));
        interrupt(command().args(["sql", ENDLESS, "-o", &file]), signal, is_writing);
        let mut left = contents(&scratch.at(""));
        left.retain(|(file, _)| signal != libc::SIGKILL || !is_hidden(file));
        assert_eq!(left, [(file.into(), b"old".to_vec())]);
    }
}

#[test]
fn ctrl_c_removes_spill_files() {
    let scratch = Scratch::new();
    let args = ["sql", &format!("{ENDLESS} ORDER BY value % 1000"), "--memory-limit", "4M"];
    interrupt(command().env("TMPDIR", scratch.at("")).args(args), libc::SIGINT, || {
        !files_under(scratch.at("")).is_empty()
    });
    assert_eq!(fs::read_dir(scratch.at("")).unwrap().count(), 0);
}

#[test]
fn a_full_disk_leaves_the_old_file_and_is_no_answer() {
    let scratch = Scratch::new();
    let file = scratch.at("result");
    fs::write(&file, "old").unwrap();
    let commands: [&[&str]; 4] = [
        &["report", "testdata/experts"],
        &["sql", "SELECT * FROM kernels", SAMPLE, "--format", "csv"],
        &["sql", "SELECT * FROM kernels", SAMPLE, "--format", "parquet"],
        &["export", "dispatch", "testdata/experts"],
    ];
    for args in commands {
        on_a_full_disk(1, &[args, &["-o", &file]].concat()).exits(2).says(&file).says("File too large");
        assert_eq!(contents(&scratch.at("")), [(file.clone().into(), b"old".to_vec())]);
    }
    let folder = scratch.at("graphs");
    on_a_full_disk(1, &["export", "vis", "testdata/dumps/nan", "-o", &folder]).exits(2).says(&folder);
    for args in [&["sql", "SELECT 1"][..], &["report", "testdata/experts", "-o", "-"]] {
        Outcome::of(command_after("exec >/dev/full").args(args)).exits(2).says("cannot write to standard output");
    }
    let sort = ["sql", "SELECT * FROM range(2000000) ORDER BY value % 1000", "--memory-limit", "4M"];
    on_a_full_disk(1, &sort).exits(2).says("File too large");
}

#[test]
fn devices_are_written_to_and_not_replaced() {
    let one = ["sql", "SELECT 1 AS n", "--format", "csv", "-o"];
    let to = |device| [&one[..], &[device]].concat();
    assert_eq!(ascq(&to("/dev/fd/1")).exits(0).stdout.lines().collect::<Vec<_>>(), ["n", "1"]);
    let scratch = Scratch::new();
    fs::write(scratch.at("log"), "before\n").unwrap();
    Outcome::of(command_after(&format!("exec >>'{}'", scratch.at("log"))).args(to("/dev/stdout"))).exits(0);
    assert_eq!(fs::read_to_string(scratch.at("log")).unwrap().lines().collect::<Vec<_>>(), ["before", "n", "1"]);

    for (name, status) in [("null", 0), ("full", 2)] {
        let link = scratch.at(name);
        std::os::unix::fs::symlink(format!("/dev/{name}"), &link).unwrap();
        ascq(&[&one[..], &[&link]].concat()).exits(status);
        assert!(fs::symlink_metadata(&link).unwrap().is_symlink());
    }
}

#[test]
fn an_interrupted_pack_is_refused_as_data_and_then_resumes() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let scratch = Scratch::new();
        let pack = scratch.at("pack");
        let has_a_table = || files_under(&pack).iter().any(|file| file.extension().is_some_and(|it| it == "parquet"));
        interrupt(command().args(["pack", SAMPLE, &pack, "--threads", "1"]), signal, has_a_table);
        ascq(&["sql", "SELECT * FROM ranks", &pack]).exits(2).says("unfinished pack");
        ascq(&["pack", SAMPLE, &pack]).exits(0).says("were already there");
        assert_eq!(rows("SELECT count(*) FROM kernels", &pack), rows("SELECT count(*) FROM kernels", SAMPLE));
        assert!(!files_under(&pack).iter().any(|file| is_hidden(file)));
    }
}

#[test]
fn a_full_disk_while_packing_again_leaves_the_old_pack_whole() {
    let scratch = Scratch::new();
    let pack = scratch.at("pack");
    ascq(&["pack", SAMPLE, &pack, "--ranks", "0"]).exits(0);
    let before = contents(&pack);
    for blocks in [1, 8, 20] {
        on_a_full_disk(blocks, &["pack", SAMPLE, &pack]).exits(2).says("File too large").says(&format!("{pack}/"));
    }
    let after = contents(&pack);
    assert!(before.iter().all(|file| after.contains(file)));
    assert_eq!(rows("SELECT DISTINCT rank FROM step_trace", &pack).len(), 1);
    ascq(&["pack", SAMPLE, &pack]).exits(0);
    assert_eq!((rows("SELECT DISTINCT rank FROM step_trace", &pack).len(), contents(&pack).len()), (4, before.len()));
}

#[test]
fn a_full_disk_during_a_spill_names_the_folder() {
    let (scratch, sql) = (Scratch::new(), "SELECT value, repeat('x', 100) FROM range(2000000) ORDER BY value % 1001");
    let mut full = crate::support::command_after("ulimit -f 100");
    let outcome =
        Outcome::of(full.env("TMPDIR", scratch.at("")).args(["sql", sql, "--memory-limit", "32M", "-o", "/dev/null"]));
    outcome.exits(2).says(&scratch.at("")).says("TMPDIR");
}
