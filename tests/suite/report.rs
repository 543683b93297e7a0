//! `ascq report`, as a file and in Chromium.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Outcome, SAMPLE, Scratch, Verdict, ascq, command_after, files_under, python, simulated, skip};

/// Closes a `<title>`, an attribute and an SVG, and would load and run something.
const HOSTILE: &str = "</title></svg>'><img src=x onerror=console.error(1)><script>console.error(2)</script>&amp;";

/// What a reader sees of the report, after checking what must hold for every page. `None` without a browser.
fn opened(name: &str, args: &[&str]) -> Option<Value> {
    if !Command::new("chromium").arg("--version").output().is_ok_and(|probe| probe.status.success()) {
        skip("there is no chromium on the PATH, so no page was opened; .ci/install-browser installs it");
        return None;
    }
    let scratch = Scratch::new();
    let file = scratch.at(&format!("{name}.html"));
    let page = python("open_report.py", "playwright", &[&[file.as_str()], args].concat())?.json();
    assert!(fs::metadata(file).unwrap().len() < 5_000_000);
    assert_eq!((&page["errors"], &page["requests"]), (&json!([]), &json!([])));
    assert!(page["scripts"] == 1 && !has(&page["elements"], "\"img\""), "{}", page["elements"]);
    assert!(page["link_shows_sql"] == true && page["overflows"] == false);
    let phone = &page["phone"];
    assert!(
        phone["overflows"] == false && phone["print_cuts"] == false && phone["paper"] == "rgb(27, 33, 42)",
        "{phone}"
    );
    assert!(phone["scales"].as_array().unwrap().iter().all(|scale| scale.as_f64() > Some(0.95)), "{phone}");
    assert!(has(&phone["tapped"], ": ") && phone["tapped"] == phone["keyed"], "{phone}");
    for (id, figure) in page["figures"].as_object().unwrap() {
        assert!(has(&figure["sql"], "SELECT"), "{id} shows no SQL");
        assert!(figure["tips"].as_array().is_none_or(|tips| tips.iter().all(|tip| has(tip, ": "))), "{id}: {figure}");
        if let Some(orders) = figure["sorted"].as_array() {
            let (falling, rising) = (numbers(&orders[0]), numbers(&orders[1]));
            assert!(rising.is_sorted() && falling.iter().rev().eq(&rising), "{id} does not sort: {orders:?}");
        }
    }
    Some(page)
}

fn has(value: &Value, text: &str) -> bool {
    value.to_string().contains(text)
}

fn numbers(cells: &Value) -> Vec<f64> {
    cells.as_array().unwrap().iter().filter_map(|cell| cell.as_str()?.parse().ok()).collect()
}

fn drawn(page: &Value) -> Vec<&str> {
    let figures = page["figures"].as_object().unwrap().iter();
    figures.filter(|(_, figure)| !figure["tips"].is_null()).map(|(id, _)| id.as_str()).collect()
}

/// A copy of `from` in which every `name` is hostile.
fn with_hostile_name(scratch: &Scratch, from: &str, name: &str) -> String {
    let data = scratch.copy(from, "<img src=x>");
    for file in files_under(&data) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(name, HOSTILE)).unwrap();
    }
    data
}

#[test]
fn a_profile_gets_every_figure_and_its_op_names_stay_text() {
    let scratch = Scratch::new();
    let data = with_hostile_name(&scratch, SAMPLE, "MatMulV3");
    let Some(page) = opened("profile", &[&data, "--baseline", SAMPLE]) else { return };
    let figures = "waterfall step-parts step-excess waits links ops apis pipeline roofline baseline";
    assert_eq!(drawn(&page).join(" "), figures);
    let (verdict, figures) = (page["verdict"].as_str().unwrap(), &page["figures"]);
    let parts = ["Conclusion", "Rank 2 is a slow card", "Evidence across ranks", "Root cause", "What to do"];
    assert!(parts.map(|part| verdict.find(part).expect(part)).is_sorted());
    assert!(verdict.contains(HOSTILE) && has(&figures["ops"]["tips"][0], HOSTILE), "{page}");
    assert_eq!(figures["step-parts"]["marks"], json!(["rank 2"]));
    assert!(has(&figures["step-parts"]["tips"][0], r"rank: 0\ncomputing (ms): 12.475"));
    assert!(has(&figures["waits"]["tips"][0], r"waiting rank: 0\norigin rank: 2"));
}

#[test]
fn one_slow_rank_among_4096_shows_and_what_is_missing_is_said() {
    let mut summary =
        "Step,Type,Index,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble\n"
            .to_owned();
    for (step, rank) in (1..=2).flat_map(|step| (0..4096).map(move |rank| (step, rank))) {
        let computing = 100_000 + rank % 7 * 100 + if rank == 4077 { 30_000 } else { 0 };
        let waiting = 140_000 - computing;
        writeln!(summary, "{step},rank,{rank},{computing},{waiting},0,{waiting},2000,142000,0").unwrap();
    }
    let scratch = Scratch::new();
    fs::write(scratch.at("cluster_step_trace_time.csv"), summary).unwrap();
    let Some(page) = opened("summary", &[&scratch.at(""), "--lang", "zh"]) else { return };
    assert!(has(&page["verdict"], "卡 4077 是慢卡"), "{}", page["verdict"]);
    assert_eq!(drawn(&page), ["step-parts", "step-excess"]);
    for (id, value) in [("step-parts", "计算(ms): 130.3"), ("step-excess", "计算超出(ms): 30.")] {
        let figure = &page["figures"][id];
        assert_eq!(figure["marks"], json!(["卡 4077"]));
        assert!(has(&figure["tips"][1], "卡号: 4077") && has(&figure["tips"][1], value), "{}", figure["tips"]);
    }
    assert_eq!(numbers(&page["figures"]["step-parts"]["sorted"][0]).len(), 4096);
    for id in ["waits", "links", "ops", "apis"] {
        assert!(has(&page["figures"][id]["text"], "未检查："), "{}", page["figures"][id]["text"]);
    }
}

#[test]
fn dumps_show_how_a_nan_spread_and_stack_lines_stay_text() {
    let scratch = Scratch::new();
    let data = with_hostile_name(&scratch, "testdata/dumps/nan", "self.scale");
    let Some(page) = opened("dumps", &[&data]) else { return };
    assert!(has(&page["verdict"], "Rank 1 made inf from sound inputs in step 1") && has(&page["verdict"], HOSTILE));
    let spread = &page["figures"]["nan-spread"];
    assert_eq!(spread["marks"], json!(["rank 1"]));
    assert!(has(&spread["tips"][0], "via: origin") && has(&spread["tips"][1], "from rank: 0"), "{}", spread["tips"]);
}

#[test]
fn experts_show_their_policies_and_traffic() {
    let Some(page) = opened("experts", &["testdata/experts", "--param", "policy=nearest"]) else { return };
    assert_eq!(drawn(&page), ["policies", "imbalance", "traffic", "plan", "moves"]);
    assert!(has(&page["verdict"], "against 50.0% under uniform"), "{}", page["verdict"]);
    assert!(has(&page["verdict"], "1.005 times the mean load, against 1.006") && has(&page["verdict"], "A policy is"));
    assert!(has(&page["figures"]["traffic"]["text"], "under nearest"));
}

#[test]
fn a_drift_without_a_nan_leads_the_page_and_damage_is_named() {
    let scratch = Scratch::new();
    let data = scratch.copy("testdata/dumps/drift", "drift");
    let clean = ascq(&["report", &data, "--baseline", "testdata/dumps/healthy", "-o", "-"]).exits(0).stdout;
    assert!(clean.contains("</h2>\n<p>The run differs from the baseline from step"));
    assert!(clean.contains("No NaN or infinity was found to follow.") && !clean.contains("id=\"unreadable\""));

    crate::support::cut_short(&data, "dump.json", 0);
    assert!(ascq(&["report", &data, "-o", "-"]).exits(3).stdout.contains("id=\"unreadable\""));
}

#[test]
fn a_figure_that_fails_says_why_and_the_rest_is_drawn() {
    let scratch = Scratch::new();
    fs::write(scratch.at("_page_traffic.sql"), "SELECT * FROM no_such_table").unwrap();
    let outcome = ascq(&["report", "testdata/experts", "--queries", &scratch.at(""), "-o", "-"]).exits(0);
    let page = outcome.says("the figure 'traffic' is left out").stdout;
    assert!(
        page.contains("<svg") && page.lines().any(|line| line.contains("\"empty\"") && line.contains("no_such_table"))
    );
}

#[test]
fn no_verdict_means_no_file() {
    let scratch = Scratch::new();
    let file = scratch.at("report.html");
    ascq(&["report", &scratch.at(""), "-o", &file]).exits(2);
    ascq(&["report", SAMPLE, "--param", "min_shar=1", "-o", &file]).exits(2).says("min_share");
    assert_eq!(files_under(scratch.at("")).len(), 0);
}

/// Runs each figure's commands as a shell would, in another folder, and compares the last with the figure's table.
fn assert_commands_give_the_figures(page: &Value) {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_ascq")).parent().unwrap().display();
    for (id, figure) in page["figures"].as_object().unwrap() {
        let rows = |command: &Value| {
            let line = format!("PATH='{folder}'; cd /; {} --json; exit", command.as_str().unwrap());
            Outcome::of(&mut command_after(&line)).exits(0).json().as_array().unwrap().len()
        };
        let counts: Vec<_> = figure["commands"].as_array().unwrap().iter().map(rows).collect();
        assert!(
            figure["sorted"].is_null() || figure["rows"] == counts[counts.len() - 1].min(200),
            "{id}: {counts:?} {figure}"
        );
    }
}

#[test]
fn the_command_under_a_figure_gives_its_rows() {
    let scratch = Scratch::new();
    let data = scratch.copy(SAMPLE, "it's a job");
    let Some(page) = opened("narrowed", &[&data, "--ranks", "1-3", "--steps", "2-4", "--baseline", SAMPLE]) else {
        return;
    };
    assert!(page["figures"]["step-parts"]["rows"] == 3 && has(&page["figures"]["ops"]["colours"], "red"));
    assert_commands_give_the_figures(&page);
    let page = opened("nodes", &["testdata/experts", "--gpus-per-node", "4"]).unwrap();
    assert!(
        has(&page["figures"]["hotspots"]["commands"], "--gpus-per-node 4")
            && page["figures"]["hotspots"]["rows"].as_u64() > Some(20)
    );
    assert_commands_give_the_figures(&page);
}

#[test]
fn the_largest_finding_is_the_headline_and_no_healthy_rank_is_red() {
    let job = simulated("--tp 1 --dp 2 --pp 2 --layers 2 --steps 2 --fault stage_imbalance:stage=1,factor=1.6");
    let Some(page) = opened("stage", &[job.path().to_str().unwrap()]) else { return };
    let verdict = page["verdict"].as_str().unwrap();
    assert!(verdict.find("The pipeline is uneven").unwrap() < verdict.find("No slow card").unwrap(), "{verdict}");
    for id in ["ops", "apis"] {
        assert!(!has(&page["figures"][id]["colours"], "red") && !has(&page["figures"][id]["text"], "(slow)"));
    }
    let report = Verdict::on(job.path()).0;
    let times = regex::Regex::new(r"computes for ([0-9.]+) ms").unwrap();
    let told: f64 = times.captures(&report["root_cause"].to_string()).unwrap()[1].parse().unwrap();
    let row = report["evidence"].as_array().unwrap().iter().find(|row| row["stage"] == 1).unwrap();
    assert!((row["min_ms"].as_f64().unwrap()..=row["max_ms"].as_f64().unwrap()).contains(&told), "{told} {row}");
}
