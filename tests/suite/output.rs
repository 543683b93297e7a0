//! Every output format, end to end: awkward values, hostile text, pipes and terminals.

use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Outcome, ascq, command};

const AWKWARD: &str = "SELECT CAST(NULL AS TEXT) AS nothing, CAST('NaN' AS DOUBLE) AS nan, \
    CAST('-inf' AS DOUBLE) AS low, [1, 2, 3] AS list, -1.5 AS number, '算子' AS word";
const ESCAPES: &str = "SELECT 'a\x1b[2Jb\u{9b}c\u{202e}d\ne' AS \"x\x1b]0;y\"";

fn formatted(sql: &str, format: &str) -> String {
    ascq(&["sql", sql, "--format", format]).exits(0).stdout
}

/// A folder with the report `demo`, whose table has 40 rows.
fn demo_report() -> TempDir {
    let folder = TempDir::new().unwrap();
    let files = [
        ("demo", "-- @section words list Words | 文字\n-- @section costs table\n-- @bar costs ms\n-- @main costs"),
        (
            "demo-words",
            "SELECT repeat('word ', 19) || 'then run `ascq run op-diff` on ' || chr(27) || '[31m' || repeat('慢卡，', 30)",
        ),
        (
            "demo-costs",
            "SELECT 'high' AS confidence, 'compute' AS cause, CAST(value AS DOUBLE) / 2 AS ms, \
             CASE value WHEN 40 THEN range(0, 4096) ELSE range(0, 64, 8) END AS ranks \
             FROM generate_series(1, 40) ORDER BY ms DESC",
        ),
    ];
    for (name, text) in files {
        std::fs::write(folder.path().join(format!("{name}.sql")), text).unwrap();
    }
    folder
}

fn demo(flags: &[&str], settings: &[(&str, &str)]) -> String {
    let folder = demo_report();
    let mut command = command();
    command.args(["run", "demo", "--queries"]).arg(folder.path()).args(flags);
    Outcome::of(command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(settings.iter().copied()))
        .exits(0)
        .stdout
}

/// What `ascq ARGS` shows on a terminal of 70 columns.
fn on_terminal(args: &[&str], no_color: &str) -> String {
    let script = "import fcntl, os, pty, struct, subprocess, sys, termios
screen, terminal = pty.openpty()
fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack('4H', 24, 70, 0, 0))
child = subprocess.Popen(sys.argv[1:], stdout=terminal)
os.close(terminal)
try:
    while shown := os.read(screen, 4096):
        sys.stdout.buffer.write(shown)
except OSError:
    pass
sys.exit(child.wait())";
    let mut python = Command::new("python3");
    python.args(["-c", script, env!("CARGO_BIN_EXE_ascq")]).args(args);
    python.env_remove("COLUMNS").env_remove("ASCQ_LANG").env("TERM", "xterm").env("NO_COLOR", no_color);
    Outcome::of(&mut python).exits(0).stdout.replace("\r\n", "\n")
}

#[test]
fn each_format_keeps_nulls_nans_and_lists_apart() {
    assert_eq!(
        ascq(&["sql", AWKWARD, "--json"]).json(),
        json!([{"nothing": null, "nan": "NaN", "low": "-Infinity", "list": [1, 2, 3], "number": -1.5, "word": "算子"}])
    );
    assert_eq!(formatted(AWKWARD, "csv"), "nothing,nan,low,list,number,word\n,NaN,-Infinity,\"[1,2,3]\",-1.5,算子\n");
    assert!(formatted(AWKWARD, "markdown").ends_with("\n|  | NaN | -Infinity | [1, 2, 3] | -1.5 | 算子 |\n"));
    assert_eq!(
        formatted(AWKWARD, "table").lines().collect::<Vec<_>>(),
        [
            " nothing | nan |       low | list      | number | word",
            "---------+-----+-----------+-----------+--------+------",
            "         | NaN | -Infinity | [1, 2, 3] |   -1.5 | 算子",
        ]
    );
}

#[test]
fn parquet_keeps_the_values_themselves() {
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

    let folder = TempDir::new().unwrap();
    let file = folder.path().join("rows.parquet");
    for sql in [AWKWARD, ESCAPES] {
        ascq(&["sql", sql, "-o", file.to_str().unwrap()]).exits(0);
        let mut batches = ParquetRecordBatchReader::try_new(std::fs::File::open(&file).unwrap(), 8).unwrap();
        let rows = ascq::output::json_rows(&batches.next().unwrap().unwrap()).unwrap();
        assert_eq!(json!(rows), ascq(&["sql", sql, "--json"]).json());
    }
}

#[test]
fn text_cannot_drive_a_terminal() {
    let shown = ["table", "markdown", "json"].map(|format| formatted(ESCAPES, format));
    for text in shown.into_iter().chain([on_terminal(&["sql", ESCAPES, "--format", "csv"], "1")]) {
        assert!(!text.contains(['\x1b', '\u{9b}']) && text.contains("2Jb"), "{text:?}");
    }
    assert!(formatted(ESCAPES, "table").contains(r"a\u{1b}[2Jb\u{9b}c\u{202e}d\ne"));
    assert_eq!(ascq(&["sql", ESCAPES, "--json"]).json()[0]["x\x1b]0;y"], "a\x1b[2Jb\u{9b}c\u{202e}d\ne");
}

#[test]
fn text_does_not_become_a_formula_or_markup() {
    let formulas = "SELECT '=1+1' AS \"@a\", '+A1' AS b, ' -A1' AS c, '-2' AS d, 'x,\"y\"' AS e";
    assert_eq!(formatted(formulas, "csv"), "'@a,b,c,d,e\n'=1+1,'+A1,' -A1,-2,\"x,\"\"y\"\"\"\n");
    let markup = formatted("SELECT '<b>a|b</b> *c* [d](e) __f__ g_h' AS text", "markdown");
    assert!(markup.ends_with(concat!(r"| \<b>a\|b\</b> \*c\* [d]\(e) \_\_f__ g_h |", "\n")), "{markup}");
}

#[test]
fn a_closed_pipe_ends_each_format_quietly() {
    for format in ["table", "json", "csv", "markdown", "parquet"] {
        let args = ["sql", "SELECT * FROM generate_series(1, 40000)", "--format", format];
        let mut child = command().args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let end = child.wait_with_output().unwrap();
        assert_eq!((end.status.code(), String::from_utf8_lossy(&end.stderr).as_ref()), (Some(0), ""), "{format}");
    }
}

#[test]
fn a_piped_report_is_plain_folded_and_has_bars() {
    let text = demo(&[], &[]);
    assert!(!text.contains('\x1b') && text.lines().all(|line| line == line.trim_end()), "{text}");
    for part in [
        "\n  `ascq run op-diff` on",
        "| 20.0 ████████ | 0-4095\n",
        "| 15.0 ██████   | 0,8,16,24,... (8 in all)\n",
        " ... 28 more rows; `--section costs` lists them all\n",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

#[test]
fn data_is_never_folded_or_translated() {
    let json: serde_json::Value = serde_json::from_str(&demo(&["--json", "--lang", "zh"], &[])).unwrap();
    assert_eq!(json["costs"].as_array().unwrap().len(), 40);
    assert_eq!((&json["costs"][0]["confidence"], &json["costs"][0]["ranks"][4095]), (&json!("high"), &json!(4095)));
    assert_eq!(demo(&["--format", "csv"], &[]).lines().count(), 41);
    let section = demo(&["--section", "costs"], &[]);
    assert!(section.lines().count() == 42 && section.contains(" 4094, 4095]") && !section.contains('█'));
}

#[test]
fn chinese_reaches_titles_and_fixed_values_but_not_causes() {
    for format in ["table", "markdown"] {
        let text = demo(&["--lang", "zh", "--format", format], &[]);
        assert!(["文字", "置信度", " 高 ", " compute "].iter().all(|word| text.contains(word)), "{text}");
        assert!(!["confidence", "more rows", "in all"].iter().any(|word| text.contains(word)), "{text}");
    }
}

#[test]
fn a_terminal_gets_colour_and_lines_that_fit() {
    let folder = demo_report();
    let args = ["run", "demo", "--queries", folder.path().to_str().unwrap()];
    assert!(on_terminal(&args, "").contains("\x1b[33m████████\x1b[0m"));
    for text in [on_terminal(&args, "1"), on_terminal(&["sql", "SELECT 1 AS n, repeat('word ', 40) AS text"], "1")] {
        assert!(!text.contains('\x1b'), "{text}");
        assert!(text.lines().all(|line| textwrap::core::display_width(line) <= 70), "{text}");
    }
}

#[test]
fn colour_can_be_forced_on_a_pipe_but_not_on_a_file() {
    let forced = [("CLICOLOR_FORCE", "1")];
    assert!(demo(&[], &forced).contains('\x1b'));
    assert!(!demo(&[], &[forced[0], ("NO_COLOR", "1")]).contains('\x1b'));
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("report.txt");
    demo(&["-o", file.to_str().unwrap()], &forced);
    assert_eq!(std::fs::read_to_string(file).unwrap(), demo(&[], &[]));
}
