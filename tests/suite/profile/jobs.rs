//! Processes that ran at the same time: cards of one job, or several jobs.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::Data;
use crate::support::{Verdict, ascq, files_under, remove_files, shared};

const COMPUTING: &str = "SELECT rank, computing_us FROM step_trace ORDER BY 1";

/// Renames each capture of a simulated job, and gives it the rank number that `claimed` makes of its true one.
fn disguise(data: &Data, name: impl Fn(usize) -> String, claimed: impl Fn(usize) -> usize) {
    let infos = files_under(data.text()).into_iter().filter(|file| file.to_string_lossy().contains("profiler_info_"));
    for info in infos {
        let rank = info.file_stem().unwrap().to_str().unwrap().rsplit('_').next().unwrap().parse().unwrap();
        fs::remove_file(&info).unwrap();
        fs::write(info.with_file_name(format!("profiler_info_{}.json", claimed(rank))), "{}").unwrap();
        let stamp = format!("{}_{}_20260301120000{rank:03}_ascend_pt", name(rank), 900 + rank);
        fs::rename(info.parent().unwrap(), data.path(stamp)).unwrap();
    }
}

#[test]
fn cards_that_share_rank_numbers_are_numbered_properly() {
    let worker = |rank: usize| format!("dp{}_pp0_tp{}_dcp0_ep{rank}_rank{}", rank / 2, rank % 2, rank % 2);
    type Case<'a> = (&'a dyn Fn(usize) -> String, fn(usize) -> usize);
    let cases: [Case; 3] = [
        (&worker, |rank| rank % 2),
        (&|_| "node".to_owned(), |_| 0),
        (&|rank| format!("node{}", rank / 2), |rank| rank / 2),
    ];
    for (name, claimed) in cases {
        let job =
            Data::simulated("--tp 2 --dp 2 --pp 1 --layers 1 --steps 2 --no-metadata --fault degraded_hardware:rank=2");
        disguise(&job, name, claimed);
        assert_eq!(Verdict::on(job.text()).blames(), ["rank [2] compute degraded_hardware"]);
        let is_worker = name(0).starts_with("dp");
        remove_files(job.text(), |file| {
            !file.ends_with("kernel_details.csv") && (is_worker || !file.contains("profiler_info"))
        });
        let heaviest = "SELECT arg_max(rank, computing_us), count(DISTINCT rank) FROM step_trace";
        job.sql(heaviest).exits(0).gives(json!([[2, 4]]));
    }
}

#[test]
fn servers_side_by_side_are_listed_and_one_is_picked() {
    let data = Data::new();
    for (first_process, ranks, computing) in [(900, 2, 100), (1900, 4, 200)] {
        for rank in 0..ranks {
            let process = first_process + rank;
            data.capture(&format!("node_{process}_2026030112000{}000_ascend_pt", rank % 2), rank, computing);
            data.capture(&format!("node_{process}_20260301110000000_ascend_pt"), rank, 1);
        }
    }
    data.sql(COMPUTING)
        .exits(2)
        .says("more than one job")
        .says("ranks 0-1, from node_900_")
        .says("ranks 0-3, from node_1900_");
    let of_job = |job: &str| {
        ascq(&["sql", "SELECT count(*), min(computing_us) FROM step_trace", data.text(), "--json", "--job", job])
    };
    of_job("1").exits(0).gives(json!([[2, 100.0]]));
    of_job("2").exits(0).gives(json!([[4, 200.0]]));
    of_job("node_19").exits(0).gives(json!([[4, 200.0]]));
    of_job("3").exits(2).says("--job 2");
    of_job("absent").exits(2).says("no capture");
}

#[test]
fn the_first_ranks_of_two_jobs_are_not_two_cards() {
    let data = Data::new();
    for process in [900, 1900] {
        let job = Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --steps 1 --no-metadata");
        let capture = job.file(0, "").parent().unwrap().to_owned();
        crate::support::copy_tree(&capture, data.path(format!("node_{process}_20260301120000000_ascend_pt")));
    }
    data.sql(COMPUTING).exits(2).says("more than one job");
}

#[test]
fn a_workers_name_is_no_host() {
    let job = Data::simulated("--tp 1 --dp 16 --pp 1 --layers 1 --steps 2 --fault slow_launch:host=1");
    disguise(&job, |rank| format!("dp{rank}_pp0_tp0_dcp0_ep{rank}_rank{rank}"), |rank| rank);
    job.sql("SELECT count(host), max(rank) FROM ranks").exits(0).gives(json!([[0, 15]]));
    Verdict::on(job.text()).says("not_checked", "which host each rank ran on");
}

#[test]
fn the_reported_cases_read_as_they_should() {
    let Some(cases) = shared("cases") else { return };
    let case = |name: &str| Path::new(&cases).join(name).to_str().unwrap().to_owned();
    ascq(&["run", "slow-card", &case("two-servers-one-folder/data")]).exits(2).says("--job 2");
    assert!(Verdict::with(case("two-servers-one-folder/data"), &["--job", "2"]).blames().is_empty());
    assert!(Verdict::on(case("one-rank-number-many-cards/vllm")).blames()[0].starts_with("rank [2]"));
    assert!(Verdict::on(case("gzipped-kernel-lists/data")).blames()[0].starts_with("rank [3] host_dispatch"));
    assert_eq!(
        Verdict::on(case("mindspore-matrix-key/mindspore")).0["findings"],
        Verdict::on(case("mindspore-matrix-key/control")).0["findings"]
    );
    for form in ["eager", "replayed"] {
        let rows = |sql: &str| super::query(sql, &case(&format!("current-db-schema/{form}"))).exits(0);
        rows("SELECT DISTINCT block_dim FROM kernels").gives(json!([[24]]));
        rows("SELECT step, count(*) FROM comm_waits GROUP BY 1 ORDER BY 1").gives(json!([[1, 1], [2, 1], [3, 1]]));
        rows("SELECT DISTINCT bytes, payload_bytes FROM comm_ops").gives(json!([[1_000_000, 1_000_000]]));
    }
}
