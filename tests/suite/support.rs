//! Running the real binary, and finding test data.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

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

/// Runs library calls, with stacks deep enough for planning in a debug build.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_multi_thread().thread_stack_size(16 << 20).enable_all().build().unwrap().block_on(work)
}
