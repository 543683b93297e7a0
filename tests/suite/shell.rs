//! `ascq shell`, completions and the manual.

use crate::support::{Outcome, SAMPLE, Scratch, ascq, ascq_reading, cut_short, python, utf16};

#[test]
fn piped_statements_span_lines_and_share_their_tables() {
    let script = "-- two ranks; no more\n.format csv\nCREATE TABLE two AS\n  SELECT rank FROM ranks\n  WHERE rank < 2;\n\
        SELECT ';' AS a; SELECT count(*) AS n FROM two;\n.timer on\nSELECT max(rank) AS last FROM two";
    let outcome = ascq_reading(script, &["shell", SAMPLE]).exits(0).says("time: ");
    assert_eq!(outcome.stdout.lines().collect::<Vec<_>>(), ["a", ";", "n", "2", "last", "1"]);
}

#[test]
fn dot_commands_list_describe_and_run() {
    let listed = ascq_reading(
        "CREATE TABLE mine AS SELECT 1 AS x;\n.tables\n.describe mine\n.describe kernels",
        &["shell", SAMPLE],
    );
    let listed = listed.exits(0).stdout;
    for name in ["step_trace", "raw.kernel_details", "mine", "Int64", "duration_us"] {
        assert!(listed.contains(name), "no {name} in {listed}");
    }
    let run = ascq_reading(".run expert-policies --gpus-per-node 2", &["shell", "testdata/experts", "--json"]).exits(0);
    assert_eq!(
        run.json(),
        ascq(&["run", "expert-policies", "testdata/experts", "--gpus-per-node", "2", "--json"]).json()
    );
}

#[test]
fn a_failed_statement_does_not_stop_the_script_but_sets_its_status() {
    let outcome = ascq_reading(".tabels\nSELECT nope;\nSELECT 7 AS n;\n.quit\nSELECT 8;", &["shell", SAMPLE, "--json"]);
    assert_eq!(outcome.exits(2).says("the closest is '.tables'").says("nope").json()[0]["n"], 7);
}

#[test]
fn every_answer_names_the_file_that_it_leaves_out() {
    let scratch = Scratch::new();
    let data = scratch.copy(SAMPLE, "job");
    let file = cut_short(&data, "kernel_details.csv", 1);
    let outcome = ascq_reading("SELECT count(*) FROM kernels;\n".repeat(2), &["shell", &data]).exits(3);
    assert_eq!(outcome.stderr.matches(file.to_str().unwrap()).count(), 2, "{}", outcome.stderr);
}

#[test]
fn sql_reads_alike_in_every_encoding_from_a_file_or_a_pipe() {
    let (scratch, sql) = (Scratch::new(), "-- 慢卡。\r\nSELECT '算子' AS name\r\n");
    let file = scratch.at("named.sql");
    for bytes in [format!("\u{feff}{sql}").into_bytes(), utf16(sql), encoding_rs::GBK.encode(sql).0.into_owned()] {
        std::fs::write(&file, &bytes).unwrap();
        let named = ["run", "named", "--queries", &scratch.at("")];
        for args in [&["shell"][..], &["sql", "-"], &["sql", "-f", &file], &named] {
            assert_eq!(ascq_reading(&bytes, &[args, &["--json"]].concat()).exits(0).json()[0]["name"], "算子");
        }
    }
    std::fs::write(&file, b"SELECT 1\0\0\0").unwrap();
    ascq(&["sql", "-f", &file]).exits(2).says("named.sql").says("corrupt");
    ascq(&["sql", "-f", "/dev/zero"]).exits(2).says("at most");
}

#[test]
fn the_prompt_completes_remembers_and_survives_ctrl_c() {
    python("shell_prompt.py", "pexpect", &[SAMPLE, &Scratch::new().at("history")]);
}

#[test]
fn bash_completes_the_names_of_queries() {
    let script = ascq(&["completions", "bash"]).exits(0).stdout;
    let scratch = Scratch::new();
    let tab = "COMP_WORDS=(ascq run expert-pol); COMP_CWORD=2; _ascq ascq expert-pol run; echo \"${COMPREPLY[@]}\"";
    std::fs::write(scratch.at("try.sh"), format!("{script}\n{tab}")).unwrap();
    let offered = Outcome::of(std::process::Command::new("bash").arg(scratch.at("try.sh"))).exits(0).stdout;
    assert_eq!(offered.trim(), "expert-policies");
    for shell in ["zsh", "fish"] {
        assert!(ascq(&["completions", shell]).exits(0).stdout.contains("memory-limit"));
    }
}

#[test]
fn the_manual_has_a_page_for_each_command() {
    let scratch = Scratch::new();
    ascq(&["man", "--dir", &scratch.at("man1")]).exits(0);
    let page = |name: &str| std::fs::read_to_string(scratch.at(&format!("man1/{name}.1"))).unwrap();
    assert_eq!(ascq(&["man"]).exits(0).stdout, page("ascq"));
    assert_eq!(ascq(&["man", "run"]).exits(0).stdout, page("ascq-run"));
    assert!(page("ascq").contains(".TH ascq 1") && page("ascq-run").contains("expert\\-policies"));
    ascq(&["man", "shel"]).exits(2).says("'shell'");
}
