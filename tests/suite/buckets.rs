//! Reading and writing a bucket, on a real S3 server.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::proxy::{Fault, Proxy};
use crate::s3_server::{KEY_ID, S3Server, SECRET};
use crate::support::{self, Outcome, SAMPLE, ascq, simulate};

const KERNELS: &str = "SELECT rank, count(*) AS n, max(end_ns) AS last FROM kernels GROUP BY rank ORDER BY rank";

/// Captures that hold one step's times and the raw trees, which nothing should list.
fn write_small_ranks(folder: &Path, ranks: usize) {
    for rank in 0..ranks {
        let capture = folder.join(format!("卡 {rank}+50%_ascend_pt"));
        for (file, content) in [
            (format!("profiler_info_{rank}.json"), "{}".to_owned()),
            ("ASCEND_PROFILER_OUTPUT/step_trace_time.csv".into(), step_trace(rank)),
            ("FRAMEWORK/torch.op_range".into(), "raw".into()),
            ("PROF_000001_20250101000000000_X/host/data/slice_0".into(), "raw".into()),
        ] {
            fs::create_dir_all(capture.join(&file).parent().unwrap()).unwrap();
            fs::write(capture.join(file), content).unwrap();
        }
    }
}

fn step_trace(computing: usize) -> String {
    format!(
        "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble\n1,{computing},1,0,1,1,9,0\n"
    )
}

fn through(proxy: &Proxy, server: &S3Server, args: &[&str]) -> Outcome {
    Outcome::of(server.command().args(args).args(["--endpoint", &proxy.url]))
}

fn bytes_under(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| bytes_under(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

#[test]
fn a_prefix_a_file_and_a_baseline_read_like_a_folder() {
    let Some(server) = S3Server::start() else { return };
    let url = server.add(SAMPLE, "训练 run/a+b");
    let expected = support::rows(KERNELS, SAMPLE);
    for location in [&url, &format!("{url}/"), &url.replace("s3:", "obs:"), "s3://data"] {
        assert_eq!(server.ascq(&["sql", KERNELS, location, "--json"]).exits(0).json(), json!(expected));
    }
    let baseline = KERNELS.replace("kernels", "baseline.kernels");
    assert_eq!(server.ascq(&["sql", &baseline, SAMPLE, "--baseline", &url, "--json"]).exits(0).json(), json!(expected));
    let capture = fs::read_dir(server.path("训练 run/a+b")).unwrap().flatten().find(|entry| entry.path().is_dir());
    let file = format!("{url}/{}/ASCEND_PROFILER_OUTPUT/kernel_details.csv", capture.unwrap().file_name().display());
    assert!(expected.contains(&server.ascq(&["sql", KERNELS, &file, "--json"]).exits(0).json()[0]));
}

#[test]
fn listing_turns_pages() {
    let Some(server) = S3Server::start() else { return };
    write_small_ranks(&server.path("run"), 2);
    for note in 0..1100 {
        fs::write(server.path(&format!("run/note {note}.txt")), "sorts before the captures").unwrap();
    }
    let proxy = Proxy::start(&server.address, |_, _| Fault::None);
    let found = through(&proxy, &server, &["sql", "SELECT count(*) AS n FROM step_trace", "s3://data/run", "--json"]);
    assert_eq!(found.exits(0).json(), json!([{"n": 2}]));
    assert!(proxy.take().requests.iter().any(|request| request.contains("continuation-token")));
}

#[test]
fn one_rank_costs_one_file_and_raw_trees_cost_nothing() {
    let Some(server) = S3Server::start() else { return };
    write_small_ranks(&server.path("run"), 9);
    let proxy = Proxy::start(&server.address, |_, _| Fault::None);
    let sql = "SELECT computing_us FROM step_trace WHERE rank = 7";
    let outcome = through(&proxy, &server, &["sql", sql, "s3://data/run", "--json", "--stats"]).exits(0);
    assert_eq!(outcome.says("stats: 20 requests (19 to list)").json(), json!([{"computing_us": 7.0}]));
    let seen = proxy.take();
    assert!(matches!(seen.downloads()[..], [file] if file.contains("%207%2B50%25")), "{seen:?}");
    let is_raw = |request: &String| request.contains("FRAMEWORK") || request.contains("PROF_0");
    assert!(seen.requests.len() == 20 && !seen.requests.iter().any(is_raw), "{seen:?}");
}

#[test]
fn latency_is_hidden_within_256_open_files() {
    let Some(server) = S3Server::start() else { return };
    write_small_ranks(&server.path("run"), 300);
    let proxy = Proxy::start(&server.address, |_, _| Fault::Delay(Duration::from_millis(50)));
    let ascq = server.command();
    let mut limited = Command::new("sh");
    limited.env_clear().envs(ascq.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited.args(["-c", "ulimit -n 256 && exec \"$0\" \"$@\""]).arg(ascq.get_program());
    limited.args(["sql", "SELECT sum(computing_us) AS us FROM step_trace", "s3://data/run", "--json"]);
    assert_eq!(Outcome::of(limited.args(["--endpoint", &proxy.url])).exits(0).json(), json!([{"us": 44850.0}]));
    let at_once = proxy.take().most_at_once;
    assert!((16..=96).contains(&at_once), "{at_once}");
}

#[test]
fn refusals_and_cut_bodies_are_retried() {
    let Some(server) = S3Server::start() else { return };
    let url = server.add(SAMPLE, "run");
    let proxy = Proxy::start(&server.address, |_, repeats| [Fault::Busy, Fault::Cut, Fault::None][repeats.min(2)]);
    let outcome = through(&proxy, &server, &["sql", KERNELS, &url, "--json"]).exits(0);
    assert_eq!(outcome.json(), json!(support::rows(KERNELS, SAMPLE)));
    assert_eq!(proxy.take().downloads().iter().filter(|file| file.ends_with("kernel_details.csv")).count(), 3 * 4);
}

#[test]
fn a_body_that_is_always_cut_gives_no_answer() {
    let Some(server) = S3Server::start() else { return };
    write_small_ranks(&server.path("run"), 2);
    let spoil =
        |request: &str, _| if request.contains("%201") && request.ends_with(".csv") { Fault::Cut } else { Fault::None };
    let outcome =
        through(&Proxy::start(&server.address, spoil), &server, &["sql", "SELECT * FROM step_trace", "s3://data/run"]);
    assert_eq!(outcome.exits(2).says("step_trace_time.csv").says("no usable answer").stdout, "");
}

#[test]
fn an_object_that_changes_after_listing_is_unreadable() {
    let Some(server) = S3Server::start() else { return };
    write_small_ranks(&server.path("run"), 2);
    let file = server.path("run/卡 1+50%_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv");
    let proxy = Proxy::start(&server.address, move |request, _| {
        if request.contains("%201") && request.ends_with(".csv") {
            fs::write(&file, step_trace(1000)).unwrap();
        }
        Fault::None
    });
    let outcome = through(&proxy, &server, &["sql", "SELECT rank FROM step_trace", "s3://data/run", "--json"]);
    assert_eq!(outcome.exits(3).says("it changed after it was listed").json(), json!([{"rank": 0}]));
}

#[test]
fn mistakes_are_named_and_secrets_are_not() {
    let Some(server) = S3Server::start() else { return };
    let url = server.add(SAMPLE, "run");
    let query = |location: &str| {
        let mut command = server.command();
        command.args(["sql", KERNELS, location]);
        command
    };
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (command, message) in [
        (query(&url).env("AWS_SECRET_ACCESS_KEY", format!("{SECRET}x")), "check the keys in AWS_ACCESS_KEY_ID"),
        (query(&url).env("AWS_ACCESS_KEY_ID", "nobody"), "access was denied"),
        (query(&url).env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY"), "no keys for s3://data"),
        (query(&url).arg("--anonymous"), "leave out --anonymous"),
        (query(&url).arg(format!("--endpoint=http://{closed}")), "no usable answer"),
        (&mut query("s3://absent/run"), "there is no such bucket"),
        (&mut query("s3://data/ru"), "s3://data/ru: no object was found"),
        (&mut query("gs://data/run"), "gs:// is not known"),
    ] {
        let outcome = Outcome::of(command).exits(2).says(message);
        assert!(!outcome.stderr.contains(SECRET) && !outcome.stderr.contains(KEY_ID), "{outcome:?}");
    }
}

#[test]
fn databases_are_downloaded_once_into_a_bounded_cache() {
    let Some(server) = S3Server::start() else { return };
    simulate(&server.path("run"), "--tp=1 --dp=4 --pp=1 --steps=1 --layers=1 --micro-batches=1 --export=db").exits(0);
    let expected = json!(support::rows(KERNELS, server.path("run").to_str().unwrap()));
    let proxy = Proxy::start(&server.address, |_, _| Fault::None);
    let query = ["sql", KERNELS, "s3://data/run", "--json"];
    let databases = || proxy.take().downloads().iter().filter(|file| file.ends_with(".db")).count();
    for downloads in [4, 0] {
        assert_eq!(through(&proxy, &server, &query).exits(0).json(), expected);
        assert_eq!(databases(), downloads);
    }

    let limit = bytes_under(&server.cache()) / 3;
    fs::remove_dir_all(server.cache()).unwrap();
    let start =
        || server.command().args(query).arg(format!("--cache-size={limit}")).stdout(Stdio::piped()).spawn().unwrap();
    for process in [start(), start()] {
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&process.wait_with_output().unwrap().stdout).unwrap(),
            expected
        );
    }
    assert!(start().wait().unwrap().success());
    assert!(bytes_under(&server.cache()) <= limit);
}

#[test]
fn large_files_go_up_in_parts_and_come_down_in_ranges() {
    let Some(server) = S3Server::start() else { return };
    let rows = "SELECT 'MatMul' || repeat('x', 1000) AS \"Name\", 'MatMul' AS \"Type\", value AS \"Start Time(us)\", \
                1 AS \"Duration(us)\" FROM generate_series(1, 9000)";
    let url = "s3://data/输出 1/kernel_details.csv";
    server.ascq(&["sql", rows, "-o", url]).exits(0);
    assert_eq!(
        fs::read_to_string(server.path("输出 1/kernel_details.csv")).unwrap(),
        ascq(&["sql", rows, "--format=csv"]).stdout
    );
    let proxy = Proxy::start(&server.address, |_, _| Fault::None);
    let outcome = through(&proxy, &server, &["sql", "SELECT sum(start_ns) AS ns FROM kernels", url, "--json"]);
    assert_eq!(outcome.exits(0).json(), json!([{"ns": 9000 * 9001 / 2 * 1000_i64}]));
    assert!(proxy.take().downloads().len() >= 3);
    server.ascq(&["sql", "SELECT 1", "-o", "s3://absent/a.csv"]).exits(2).says("cannot write s3://absent/a.csv");
}

#[test]
fn output_never_replaces_input() {
    let Some(server) = S3Server::start() else { return };
    write_small_ranks(&server.path("run"), 2);
    let folder = server.path("run").display().to_string();
    for data in ["s3://data/run", &folder] {
        let write_to = |file: &str| server.ascq(&["sql", "SELECT * FROM step_trace WHERE rank = 0", data, "-o", file]);
        for file in
            ["卡 0+50%_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv", "卡 1+50%_ascend_pt/profiler_info_1.json"]
        {
            let before = fs::read(server.path("run").join(file)).unwrap();
            write_to(&format!("{data}/{file}")).exits(2).says("one of the input files");
            assert_eq!(fs::read(server.path("run").join(file)).unwrap(), before);
        }
        for _again in 0..2 {
            write_to(&format!("{data}/result.csv")).exits(0);
        }
    }
}

#[test]
fn slow_card_fetches_no_large_file_twice() {
    let Some(server) = S3Server::start() else { return };
    simulate(&server.path("run"), "--tp=1 --dp=64 --pp=1 --layers=1 --steps=3 --fault=degraded_hardware:rank=7")
        .exits(0);
    let outcome = server.ascq(&["run", "slow-card", "s3://data/run", "--json", "--stats"]).exits(0);
    let fetched: u64 =
        outcome.stderr.split_once(" bytes fetched").unwrap().0.rsplit(' ').next().unwrap().parse().unwrap();
    assert!(outcome.stdout.contains("degraded_hardware"), "{outcome:?}");
    assert!(fetched < bytes_under(&server.path("run")) * 21 / 20, "{}", outcome.stderr);
}
