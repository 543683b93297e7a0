//! Running the real binary, and finding test data.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

pub use ascq::block_on;
use serde_json::Value;

/// The simulated capture of four ranks, from the project's folder.
pub const SAMPLE: &str = "testdata/slow-card";

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path in the real data beside the checkout. Without that data a test says so and passes, except in CI.
pub fn shared(path: &str) -> Option<String> {
    let path = project("../shared").join(path);
    if path.exists() {
        return Some(path.to_string_lossy().into_owned());
    }
    skip(&format!("{} is not there", path.display()));
    None
}

/// Whether tests are to rewrite what they compare with.
pub fn is_blessing() -> bool {
    std::env::var_os("ASCQ_BLESS").is_some()
}

/// Says why a test did not run. CI must have everything.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "required in CI: {reason}");
    // Written directly, since the harness hides `eprintln!` of a passing test.
    let _ = writeln!(std::io::stderr(), "skipped {}: {reason}", std::thread::current().name().unwrap_or("a test"));
}

/// The binary, in the project's folder, with no setting taken from the environment.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ascq"));
    for (name, _) in std::env::vars_os() {
        if ["ASCQ_", "AWS_", "OBS_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    // What it remembers, and the workers' token, stay out of the user's home.
    command.env("XDG_STATE_HOME", env!("CARGO_TARGET_TMPDIR")).env("XDG_CONFIG_HOME", env!("CARGO_TARGET_TMPDIR"));
    command.current_dir(project(""));
    command
}

pub fn ascq(args: &[&str]) -> Outcome {
    Outcome::of(command().args(args))
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stderr, self.stdout);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no '{text}' in: {}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// The rows of `sql` on `data`, which must be wholly readable.
#[track_caller]
pub fn rows(sql: &str, data: &str) -> Vec<Value> {
    ascq(&["sql", sql, data, "--json"]).exits(0).json().as_array().unwrap().clone()
}

/// Runs `ascq simulate` into `folder`. `flags` are split at spaces.
pub fn simulate(folder: &Path, flags: &str) -> Outcome {
    Outcome::of(command().arg("simulate").arg(folder).args(flags.split_whitespace()))
}

/// A simulated capture in a temporary folder.
#[track_caller]
pub fn simulated(flags: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    simulate(folder.path(), flags).exits(0);
    folder
}

/// How `child` ends. One that takes longer than `limit` is killed.
pub fn wait_at_most(mut child: Child, limit: Duration) -> ExitStatus {
    let started = Instant::now();
    while child.try_wait().unwrap().is_none() && started.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap()
}

/// Runs `tests/python/SCRIPT` with the binary and `args`, if the `python3` on the path has these modules.
pub fn python(script: &str, modules: &str, args: &[&str]) -> Option<Outcome> {
    let probe = Command::new("python3").args(["-c", &format!("import {modules}")]).output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        skip(&format!("python3 lacks {modules}; put the folder that .ci/install-python prints on the PATH"));
        return None;
    }
    let mut python = Command::new("python3");
    for (name, _) in command().get_envs() {
        python.env_remove(name);
    }
    python.arg(project("tests/python").join(script)).arg(env!("CARGO_BIN_EXE_ascq")).args(args);
    Some(Outcome::of(python.current_dir(project(""))).exits(0))
}

/// Runs the binary with `input` on standard input.
pub fn ascq_reading(input: impl AsRef<[u8]>, args: &[&str]) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    Outcome::of(command().args(args).stdin(file.reopen().unwrap()))
}

/// Runs the binary after a line of shell, such as `ulimit -n 256`.
pub fn command_after(line: &str) -> Command {
    let mut shell = Command::new("sh");
    for (name, _) in command().get_envs() {
        shell.env_remove(name);
    }
    shell.args(["-c", &format!("{line}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_ascq")]).current_dir(project(""));
    shell
}

/// A temporary folder, with paths as text.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Scratch(tempfile::Builder::new().prefix("ascq-test-").tempdir().unwrap())
    }

    pub fn at(&self, path: &str) -> String {
        self.0.path().canonicalize().unwrap().join(path).to_str().unwrap().trim_end_matches('/').to_owned()
    }

    /// A copy of one of the project's folders.
    pub fn copy(&self, from: &str, name: &str) -> String {
        copy_tree(&project(from), self.at(name));
        self.at(name)
    }
}

/// Every file below `folder`, hidden ones too, in order.
pub fn files_under(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths.flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Copies the files below `from`. The copies can be written to, even if those cannot.
pub fn copy_tree(from: &Path, to: impl AsRef<Path>) {
    copy_files(from, to, |_| true);
}

/// Like [`copy_tree`], for the files whose names pass `keep`.
pub fn copy_files(from: impl AsRef<Path>, to: impl AsRef<Path>, keep: impl Fn(&str) -> bool) {
    assert!(from.as_ref().is_dir(), "{} is no folder", from.as_ref().display());
    for file in files_under(&from).iter().filter(|file| keep(&file.file_name().unwrap().to_string_lossy())) {
        let copy = to.as_ref().join(file.strip_prefix(&from).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, std::fs::read(file).unwrap()).unwrap();
    }
}

#[track_caller]
pub fn read_json(file: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

/// As Windows saves "Unicode" text: little-endian, with a byte-order mark.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Cuts the `nth` file of this name in the middle of a line, as a killed job does.
pub fn cut_short(folder: &str, name: &str, nth: usize) -> PathBuf {
    let file = files_under(folder).into_iter().filter(|file| file.ends_with(name)).nth(nth).unwrap();
    let bytes = std::fs::read(&file).unwrap();
    let line = bytes[..bytes.len() * 2 / 3].iter().rposition(|&byte| byte == b'\n').unwrap_or(bytes.len() / 2);
    std::fs::write(&file, &bytes[..line + 9]).unwrap();
    file
}

/// Rewrites each file below `folder` whose path passes `is_meant`.
pub fn edit_files(folder: impl AsRef<Path>, is_meant: impl Fn(&str) -> bool, edit: impl Fn(&str) -> String) {
    let files: Vec<_> = files_under(folder).into_iter().filter(|file| is_meant(&file.to_string_lossy())).collect();
    assert!(!files.is_empty());
    files.iter().for_each(|file| std::fs::write(file, edit(&std::fs::read_to_string(file).unwrap())).unwrap());
}

pub fn remove_files(folder: impl AsRef<Path>, is_meant: impl Fn(&str) -> bool) {
    let files: Vec<_> = files_under(folder).into_iter().filter(|file| is_meant(&file.to_string_lossy())).collect();
    assert!(!files.is_empty());
    files.iter().for_each(|file| std::fs::remove_file(file).unwrap());
}

/// The answer of `slow-card`.
pub struct Verdict(pub Value);

impl Verdict {
    #[track_caller]
    pub fn on(data: impl AsRef<Path>) -> Self {
        Self::with(data, &[])
    }

    #[track_caller]
    pub fn with(data: impl AsRef<Path>, flags: &[&str]) -> Self {
        Verdict(
            ascq(&[&["run", "slow-card", data.as_ref().to_str().unwrap(), "--json"], flags].concat()).exits(0).json(),
        )
    }

    /// Each finding as "scope ranks cause reason", costliest first.
    pub fn findings(&self) -> Vec<String> {
        let brief = |row: &Value| {
            format!("{} {} {} {}", row["scope"], row["ranks"], row["cause"], row["reason"]).replace('"', "")
        };
        self.0["findings"].as_array().unwrap().iter().map(brief).collect()
    }

    /// The findings on cards and links.
    pub fn blames(&self) -> Vec<String> {
        self.findings()
            .into_iter()
            .filter(|finding| finding.starts_with("rank") || finding.starts_with("link"))
            .collect()
    }

    /// Asserts that this is the only card or link that is blamed, and at this cost, within a tenth.
    #[track_caller]
    pub fn blames_only(&self, finding: &str, ms: f64) {
        assert_eq!(self.blames(), [finding], "{:#}", self.0);
        let row = &self.0["findings"][self.findings().iter().position(|other| other == finding).unwrap()];
        assert!((row["lost_ms_per_step"].as_f64().unwrap() / ms - 1.0).abs() <= 0.1, "not {ms} ms: {row:#}");
    }

    #[track_caller]
    pub fn says(&self, section: &str, text: &str) -> &Self {
        assert!(self.0[section].to_string().contains(text), "no '{text}' in {}", self.0[section]);
        self
    }
}

/// What the costliest fault of a simulated capture costs.
pub fn true_cost(capture: impl AsRef<Path>) -> f64 {
    read_json(capture.as_ref().join("truth.json"))["findings"][0]["lost_ms_per_step"].as_f64().unwrap()
}
