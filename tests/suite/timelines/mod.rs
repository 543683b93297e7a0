//! Timelines, and the way from a kernel or a gap to a line of Python.

mod real;
pub mod writer;

use std::fs;
use std::io::Write;

use serde_json::{Value, json};
use writer::{ASCEND, EPOCH_NS, Job, KINETO, STEP_US};

use crate::s3_server::S3Server;
use crate::support::{Scratch, Verdict, ascq, read_json, rows, utf16};

const SOURCES: &str =
    "SELECT op, module, source, is_backward, start_ns FROM kernel_sources WHERE rank = 0 AND step = 1";

pub fn cells(sql: &str, data: &str) -> Value {
    rows(sql, data).iter().map(|row| row.as_object().unwrap().values().cloned().collect::<Value>()).collect()
}

#[test]
fn a_kernel_has_the_op_that_queued_it_and_a_backward_kernel_its_forward_line() {
    for job in [ASCEND, KINETO] {
        let scratch = Scratch::new();
        let expected = json!([
            ["aten::conv2d", "Conv2d_0", "net.py(10): forward", false, EPOCH_NS + 310_000],
            ["aten::relu", "ReLU_0", "net.py(120): forward", false, EPOCH_NS + 3_310_000],
            ["aten::convolution_backward", "Conv2d_0", "net.py(10): forward", true, EPOCH_NS + 3_810_000],
        ]);
        let data = job.write(&scratch.at("job"));
        assert_eq!(cells(&format!("{SOURCES} ORDER BY start_ns"), &data), expected);
        let times =
            "SELECT name, device_us, own_device_us FROM module_time WHERE rank = 0 AND kind = 'module' ORDER BY 2";
        assert_eq!(cells(times, &data), json!([["ReLU_0", 3e3, 3e3], ["Conv2d_0", 54e3, 54e3], ["Net_0", 57e3, 0.0]]));
    }
}

#[test]
fn a_timeline_alone_fills_the_tables() {
    for job in [ASCEND, KINETO] {
        let scratch = Scratch::new();
        let data = job.write(&scratch.at("job"));
        for (sql, expected) in [
            ("count(*), sum(duration_us) FROM kernels", json!([72, 228e3])),
            (
                "computing_us, communication_us, preparing_us FROM step_trace WHERE rank = 2 AND step = 3",
                json!([9500.0, 2200.0, 8210.0]),
            ),
            (
                "count(DISTINCT name), min(kind), min(payload_bytes) FROM comm_ops WHERE step = 2",
                json!([1, "allreduce", 1 << 25]),
            ),
            ("count(*), min(step) FROM api_calls WHERE rank = 1", json!([24, 1])),
            ("count(*), min(process), min(value) FROM trace_counters", json!([24, "AI Core Freq", 1800.0])),
            ("min(start_ns), count(DISTINCT phase) FROM trace_events", json!([EPOCH_NS, 3])),
            ("count(*), min(value) FROM profiler_settings WHERE name = 'with_stack'", json!([4, "true"])),
            ("count(*), min(source) FROM ranks", json!([4, "timeline"])),
        ] {
            assert_eq!(cells(&format!("SELECT {sql}"), &data)[0], expected, "{sql}");
        }
    }
}

#[test]
fn the_slow_rank_is_named_with_its_line_and_lies_on_the_critical_path() {
    for job in [ASCEND, Job { skew_us: 700_000, ..KINETO }] {
        let scratch = Scratch::new();
        let data = job.write(&scratch.at("job"));
        let verdict = Verdict::on(&data);
        assert_eq!(verdict.blames(), ["rank [2] host_dispatch host_gaps"]);
        verdict.says("root_cause", "data.py(9): read_sample");
        let path = "SELECT sum(duration_us), min(rank), max(rank), max(source) FROM critical_path WHERE step = 3";
        assert_eq!(cells(path, &data), json!([[STEP_US as f64, 2, 2, "train.py(5): step"]]));
        let gaps = ascq(&["run", "idle-gaps", &data, "--json"]).exits(0).json();
        assert!(gaps.as_array().unwrap()[..6].iter().all(|gap| gap["source"] == "data.py(9): read_sample"), "{gaps}");
        assert_eq!(gaps[5]["start_ns"], EPOCH_NS + 2000 * job.skew_us, "the time before the first kernel");
        let healthy = Job { slow_rank: None, ..job }.write(&scratch.at("healthy"));
        assert_eq!(Verdict::on(healthy).blames(), [""; 0]);
    }
}

#[test]
fn slow_card_opens_a_timeline_beside_summaries_only_when_asked_and_only_of_the_ranks_that_it_needs() {
    let scratch = Scratch::new();
    let data = Job { ranks: 6, ..ASCEND }.write(&scratch.at("job"));
    let kernels = "SELECT step AS \"Step Id\", name AS \"Name\", op_type AS \"Type\", 'AI_CORE' AS \"Accelerator Core\", \
        start_ns / 1000 AS \"Start Time(us)\", duration_us AS \"Duration(us)\" FROM kernels \
        UNION ALL SELECT step, name, kind, 'HCCL', start_ns / 1000, duration_us FROM comm_ops";
    let lists: Vec<_> = (0..6)
        .map(|rank| ascq(&["sql", kernels, &data, "--format=csv", "--ranks", &rank.to_string()]).stdout)
        .collect();
    for (rank, list) in (0..).zip(lists) {
        let beside =
            |name, text: &str| fs::write(ASCEND.file(&data, rank).replace("trace_view.json", name), text).unwrap();
        beside("kernel_details.csv", &list);
        beside("communication_matrix.json", "{}");
        beside("api_statistic.csv", "Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us)\nacl,aclnnAdd,8,2,4,4,4\n");
    }
    let pack = scratch.at("pack");
    ascq(&["pack", &data, &pack]).exits(0);
    // A file that is opened proves damaged, and the status shows it.
    let damage = |rank| fs::write(ASCEND.file(&data, rank), "damaged").unwrap();
    (4..6).for_each(damage);
    for place in [&data, &pack] {
        Verdict::with(place, &["--timeline"]).says("root_cause", "read_sample");
    }
    (0..4).for_each(damage);
    for place in [&data, &pack] {
        Verdict::on(place).says("not_checked", "ascq run slow-card DATA --timeline");
    }
    ascq(&["run", "slow-card", &data, "--steps", "2-5"]).exits(0);
    ascq(&["run", "slow-card", &data, "--timeline"]).exits(3).says("trace_view.json: byte 0");
}

#[test]
fn a_cut_file_gives_its_whole_events_the_place_and_status_3() {
    for (job, is_compressed) in [(ASCEND, false), (KINETO, false), (ASCEND, true)] {
        let scratch = Scratch::new();
        let file = job.file(&job.write(&scratch.at("job")), 1);
        let bytes = if is_compressed { gzipped(&fs::read(&file).unwrap()) } else { fs::read(&file).unwrap() };
        fs::write(&file, &bytes[..bytes.len() * 3 / 4]).unwrap();
        let outcome = ascq(&["sql", "SELECT count(*) AS n FROM kernels", &file, "--json"]).exits(3);
        let count = outcome.says("the timeline is cut short").says(": byte ").json()[0]["n"].as_i64().unwrap();
        assert!((3..18).contains(&count), "{count}");
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn saved_again_compressed_packed_or_in_a_bucket_it_reads_the_same() {
    let scratch = Scratch::new();
    let data = KINETO.write(&scratch.at("job"));
    let sql = "SELECT * FROM kernel_sources ORDER BY rank, start_ns";
    let expected = rows(sql, &data);
    let pretty =
        |rank| serde_json::to_string_pretty(&read_json(KINETO.file(&data, rank))).unwrap().replace('\n', "\r\n");
    fs::write(KINETO.file(&data, 0), format!("\u{feff}{}", pretty(0))).unwrap();
    fs::write(KINETO.file(&data, 1), utf16(&pretty(1))).unwrap();
    fs::write(KINETO.file(&data, 2) + ".gz", gzipped(pretty(2).as_bytes())).unwrap();
    fs::remove_file(KINETO.file(&data, 2)).unwrap();
    fs::write(format!("{data}/config.json"), "{}").unwrap();
    let mut archive = tar::Builder::new(fs::File::create(scratch.at("job.tar")).unwrap());
    archive.append_dir_all("job", &data).and_then(|()| archive.finish()).unwrap();
    ascq(&["pack", &data, &scratch.at("pack")]).exits(0);
    for place in [data.clone(), scratch.at("job.tar"), scratch.at("pack")] {
        assert_eq!(rows(sql, &place), expected, "{place}");
    }
    let Some(server) = S3Server::start() else { return };
    assert_eq!(server.ascq(&["sql", sql, &server.add(&data, "job"), "--json"]).exits(0).json(), json!(expected));
}

#[test]
fn an_exported_trace_has_its_ranks_on_one_clock_and_the_critical_path() {
    let scratch = Scratch::new();
    let data = Job { skew_us: 700_000, ..KINETO }.write(&scratch.at("job"));
    let file = format!("{data}/both.json");
    for _ in 0..2 {
        ascq(&["export", "trace", &data, "--ranks", "0,2", "--steps", "3", "-o", &file]).exits(0);
    }
    let ends = "SELECT count(*), count(DISTINCT end_ns) FROM trace_events WHERE category = 'communication'";
    assert_eq!(cells(ends, &file), json!([[2, 1]]));
    let marked =
        "SELECT DISTINCT process FROM trace_events WHERE category = 'kernel' AND args LIKE '%\"critical\":true%'";
    assert_eq!(cells(marked, &file), json!([["Rank 2"]]));
    ascq(&["export", "trace", &data, "-o", &KINETO.file(&data, 0)]).exits(2);
}
