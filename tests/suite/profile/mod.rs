//! The profile readers: real captures, every layout, and files as they are re-saved, moved and damaged.

mod damaged;
mod databases;
mod folders;
mod jobs;
mod layouts;
mod messy;
mod mutations;
mod partial;
mod real;
mod sources;
mod wholeness;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Outcome, ascq, copy_files, files_under, simulated};

const OUTPUT: &str = "ASCEND_PROFILER_OUTPUT";

const STEP_HEADER: &str =
    "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble,Preparing";
const KERNEL_HEADER: &str = "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,Block Dim";

/// A temporary folder of input.
struct Data(TempDir);

impl Data {
    fn new() -> Self {
        Data(TempDir::new().unwrap())
    }

    fn simulated(flags: &str) -> Self {
        Data(simulated(flags))
    }

    /// A copy of the files under `source` whose names pass `keep`.
    fn copy_of(source: impl AsRef<Path>, keep: impl Fn(&str) -> bool) -> Self {
        let data = Data::new();
        copy_files(source, &data.0, keep);
        data
    }

    fn text(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes one output file of the capture of `rank` in `folder`.
    fn output(&self, folder: &str, rank: usize, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.write(format!("{folder}/profiler_info_{rank}.json"), "{}");
        self.write(format!("{folder}/{OUTPUT}/{name}"), content)
    }

    /// A capture with one step that computes for `computing` microseconds.
    fn capture(&self, folder: &str, rank: usize, computing: u32) {
        self.output(folder, rank, "step_trace_time.csv", format!("{STEP_HEADER}\n1,{computing},20,0,20,5,0,0,1\n"));
    }

    /// An output file of a rank that is already there.
    fn file(&self, rank: usize, name: &str) -> PathBuf {
        let info =
            files_under(self.0.path()).into_iter().find(|file| file.ends_with(format!("profiler_info_{rank}.json")));
        info.unwrap().with_file_name(OUTPUT).join(name)
    }

    fn sql(&self, sql: &str) -> Outcome {
        query(sql, self.text())
    }
}

fn query(sql: &str, data: &str) -> Outcome {
    ascq(&["sql", sql, data, "--json"])
}

impl Outcome {
    /// Each row as an array of its values.
    fn cells(&self) -> Value {
        let values = |row: &Value| row.as_object().unwrap().values().cloned().collect::<Value>();
        self.json().as_array().unwrap().iter().map(values).collect()
    }

    #[track_caller]
    fn gives(self, expected: Value) -> Self {
        assert_eq!(self.cells(), expected, "{}", self.stderr);
        self
    }
}

/// Asserts equal rows, whose fractions may differ by `tolerance`.
#[track_caller]
fn assert_close(one: &Outcome, other: &Outcome, tolerance: f64) {
    let [one, other] = [one, other].map(|outcome| outcome.cells().as_array().unwrap().clone());
    assert!(!one.is_empty());
    assert_eq!(one.len(), other.len());
    for (a, b) in one.iter().zip(&other) {
        let is_close = |(a, b): (&Value, &Value)| {
            a == b || a.is_f64() && b.is_f64() && (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() <= tolerance
        };
        assert!(a.as_array().unwrap().iter().zip(b.as_array().unwrap()).all(is_close), "{a} differs from {b}");
    }
}

fn cut(file: &Path, length: impl Fn(&[u8]) -> usize) {
    let bytes = fs::read(file).unwrap();
    fs::write(file, &bytes[..length(&bytes)]).unwrap();
}
