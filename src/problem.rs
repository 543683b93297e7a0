//! What a session has to say beside its results: notes, and input that it could not read.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use crate::sync::lock;

/// Input that could not be read. Any problem makes the exit status 3.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub rank: Option<i64>,
    pub file: String,
    /// The table that was being read; `None` during discovery.
    pub table: Option<String>,
    /// The place in the file, and what is wrong there.
    pub cause: String,
}

impl Problem {
    /// One that no table's reader found, and that belongs to no rank.
    pub(crate) fn new(file: impl ToString, cause: String) -> Self {
        Problem { rank: None, file: file.to_string(), table: None, cause }
    }

    pub(crate) fn on_rank(self, rank: Option<i64>) -> Self {
        Problem { rank, ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(rank) = self.rank {
            write!(f, "rank {rank}: ")?;
        }
        write!(f, "{}: {}", self.file, self.cause)
    }
}

/// An error after which no answer may be given, such as a refused key or a lost connection.
#[derive(Debug)]
pub struct Fatal(pub String);

impl Fatal {
    /// Whether `error` holds one, also inside an I/O error.
    pub fn within(error: &anyhow::Error) -> bool {
        error.chain().any(|cause| {
            let inside_io = cause.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref());
            cause.is::<Fatal>() || inside_io.is_some_and(|inner| inner.is::<Fatal>())
        })
    }
}

impl fmt::Display for Fatal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Fatal {}

/// A location holds no input of some domain. The text says what was looked for.
#[derive(Debug, Clone)]
pub struct NotFound(pub String);

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotFound {}

/// Collects notes and problems, each once. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Diagnostics(Arc<Mutex<Collected>>);

/// All that one process has collected, to be sent to another.
#[derive(Serialize, Deserialize)]
pub struct Findings(Collected);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Collected {
    notes: Vec<String>,
    noted: HashSet<String>,
    problems: BTreeSet<Problem>,
    /// (table, file) of each part that is no longer read.
    damaged: HashSet<(String, String)>,
}

impl Diagnostics {
    fn lock(&self) -> MutexGuard<'_, Collected> {
        lock(&self.0)
    }

    /// Tells the user something that is no error.
    pub fn note(&self, text: impl Into<String>) {
        let text = text.into();
        let mut collected = self.lock();
        if collected.noted.insert(text.clone()) {
            collected.notes.push(text);
        }
    }

    pub fn problem(&self, problem: Problem) {
        self.lock().problems.insert(problem);
    }

    pub fn notes(&self) -> Vec<String> {
        self.lock().notes.clone()
    }

    /// Starts the notes afresh, for a session that gives one answer after another. Problems stay.
    pub fn forget_notes(&self) {
        let mut collected = self.lock();
        collected.notes.clear();
        collected.noted.clear();
    }

    pub(crate) fn forget_all(&self) {
        *self.lock() = Collected::default();
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.lock().problems.iter().cloned().collect()
    }

    /// Records a part that later scans must leave out.
    pub fn damage(&self, problem: Problem) {
        let mut collected = self.lock();
        collected.damaged.insert((problem.table.clone().unwrap_or_default(), problem.file.clone()));
        collected.problems.insert(problem);
    }

    pub(crate) fn findings(&self) -> Findings {
        Findings(self.lock().clone())
    }

    pub(crate) fn absorb(&self, Findings(found): Findings) {
        found.notes.into_iter().for_each(|note| self.note(note));
        let mut collected = self.lock();
        collected.damaged.extend(found.damaged);
        collected.problems.extend(found.problems);
    }

    pub fn is_damaged(&self, table: &str, file: &str) -> bool {
        self.lock().damaged.contains(&(table.to_owned(), file.to_owned()))
    }

    /// If it grows while a query runs, the result may hold rows of a damaged file, and the query starts again.
    pub fn problem_count(&self) -> usize {
        self.lock().problems.len()
    }
}
