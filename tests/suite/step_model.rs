//! The step model on our own simulated jobs, with the faults and losses that once misled it.

use serde_json::json;

use crate::support::{SAMPLE, Scratch, Verdict, ascq, edit_files, remove_files, rows, simulated, true_cost};

/// Whether `path` is the file `name` of a simulated rank.
fn of_rank(rank: usize, name: &str) -> impl Fn(&str) -> bool {
    move |path| path.contains(&format!("_{}_", 200_000 + rank)) && path.ends_with(name)
}

fn without_lines(text: &str, is_lost: impl Fn(usize, &str) -> bool) -> String {
    text.lines()
        .enumerate()
        .filter(|&(nth, line)| nth == 0 || !is_lost(nth, line))
        .map(|(_, line)| format!("{line}\n"))
        .collect()
}

#[test]
fn every_workload_has_a_budget_that_adds_up_and_a_replay_that_fits() {
    let sql = "SELECT max(abs(parts_us - duration_us)) < 0.01 AS adds_up, count(DISTINCT i.rank) AS ranks, max(error) < 0.01 AS fits
        FROM iterations i
        JOIN (SELECT rank, iteration, sum(duration_us) AS parts_us FROM time_budget GROUP BY 1, 2) b USING (rank, iteration)
        CROSS JOIN (SELECT max(p['error']) AS error
          FROM (SELECT price_fixes(track, 'none', 0, 'scale', rank, NULL, 1, NULL, NULL) OVER () AS p FROM _model))";
    for workload in ["interleaved", "fsdp", "moe --fused", "ring", "decode --fused", "rollout"] {
        let job = simulated(&format!(
            "--workload {workload} --tp 1 --steps 2 --micro-batches 2 --fault degraded_hardware:factor=1.2"
        ));
        assert_eq!(
            rows(sql, job.path().to_str().unwrap()),
            [json!({"adds_up": true, "ranks": 4, "fits": true})],
            "{workload}"
        );
    }
}

#[test]
fn pace_shows_a_slow_card_under_lengths_that_vary_and_seven_of_eight() {
    let hidden = simulated(
        "--workload fsdp --tp 1 --dp 4 --steps 2 --length-spread 30 --fault degraded_hardware:rank=5,factor=1.05",
    );
    let slow = "SELECT rank, round(pace, 2) AS pace FROM card_pace WHERE is_slow OR abs(pace - 1) > 0.015";
    assert_eq!(rows(slow, hidden.path().to_str().unwrap()), [json!({"rank": 5, "pace": 1.05})]);
    Verdict::on(&hidden).says("conclusion", "Rank 5 is a slow card");
    remove_files(&hidden, |path| path.ends_with("kernel_details.csv"));
    Verdict::on(&hidden).says("conclusion", "Cannot tell");

    let most = simulated("--tp 1 --dp 8 --pp 1 --steps 2 --fault degraded_hardware:rank=0+1+2+3+4+5+6,factor=1.2");
    Verdict::on(&most).blames_only("rank [0,1,2,3,4,5,6] compute degraded_hardware", true_cost(&most));
    remove_files(&most, |path| path.ends_with("kernel_details.csv"));
    Verdict::on(&most).says("conclusion", "Cannot tell whether most cards are slow: rank 7 is ahead");
}

#[test]
fn a_missing_step_of_an_innocent_rank_changes_no_cost() {
    let scratch = Scratch::new();
    let data = scratch.copy(SAMPLE, "run");
    edit_files(&data, of_rank(0, "step_trace_time.csv"), |text| without_lines(text, |nth, _| nth == 3));
    Verdict::on(&data).blames_only("rank [2] compute degraded_hardware", true_cost(&data));
    edit_files(&data, of_rank(0, "kernel_details.csv"), |text| without_lines(text, |_, line| line.starts_with("3,")));
    remove_files(&data, |path| path.contains("communication") || path.ends_with("op_statistic.csv"));
    Verdict::on(&data)
        .says("not_checked", "Rank 0: some of the 5 steps are missing")
        .blames_only("rank [2] compute degraded_hardware", true_cost(&data));
}

#[test]
fn lost_first_records_blame_nobody() {
    let job = simulated("--tp 1 --dp 4 --pp 1 --steps 1");
    edit_files(&job, of_rank(1, "kernel_details.csv"), |text| without_lines(text, |nth, _| nth < 60));
    edit_files(&job, of_rank(1, "step_trace_time.csv"), |text| {
        let (header, row) = text.trim_end().split_once('\n').unwrap();
        let mut cells: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        (cells[2], cells[10]) = (cells[2] - 23e3, cells[10] + 23e3);
        format!("{header}\n{}\n", cells.iter().map(f64::to_string).collect::<Vec<_>>().join(","))
    });
    remove_files(&job, |path| path.ends_with("op_statistic.csv"));
    assert_eq!(Verdict::on(&job).says("not_checked", "Rank 1: a step is shorter").findings(), [""; 0]);
    remove_files(&job, |path| path.ends_with("kernel_details.csv"));
    assert_eq!(Verdict::on(&job).says("not_checked", "Rank 1: a step is shorter").findings(), [""; 0]);
}

#[test]
fn what_if_mends_only_the_links_of_the_ranks_that_it_is_given() {
    let job = simulated("--tp 1 --dp 8 --pp 1 --steps 2 --fault degraded_link:rank=1+5,factor=4");
    let saved = |ranks| {
        ascq(&["run", "what-if", job.path().to_str().unwrap(), "--fix", ranks, "--json"]).exits(0).json()[0]["saved_ms_per_step"].as_f64().unwrap()
    };
    assert!(saved("1") < 0.05 * true_cost(&job));
    assert!((saved("1,5") / true_cost(&job) - 1.0).abs() < 0.1);
}

#[test]
fn a_host_that_holds_a_whole_stage_is_found() {
    let job = simulated("--tp 4 --dp 2 --pp 2 --steps 2 --fault slow_launch:host=1,cost=0.12");
    Verdict::on(&job).blames_only("rank [8,9,10,11,12,13,14,15] host_dispatch slow_launch", true_cost(&job));
}

#[test]
fn a_slow_link_hides_no_slow_card() {
    let job = simulated(
        "--tp 2 --dp 2 --pp 2 --steps 2 --fault degraded_hardware:rank=1,factor=1.3 --fault degraded_link:link=4-5,factor=5",
    );
    assert_eq!(
        Verdict::on(&job).blames(),
        ["link [4,5] slow_link degraded_link", "rank [1] compute degraded_hardware"]
    );
}

#[test]
fn a_rank_outside_that_is_a_little_late_in_many_calls_is_no_all_clear() {
    let job = simulated(
        "--tp 4 --dp 1 --pp 1 --layers 6 --steps 1 --sample 0,1 --fault degraded_hardware:rank=3,factor=1.25",
    );
    assert_eq!(Verdict::on(&job).says("conclusion", "outside the capture").blames(), ["rank [] unknown not_captured"]);
}

#[test]
fn steps_that_were_not_captured_are_no_answer() {
    ascq(&["run", "slow-card", SAMPLE, "--steps", "12", "--fail-on-finding"])
        .exits(2)
        .says("the capture has steps 1-5");
}
