//! What a session has to say beside its results: notes, and input that it could not read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use crate::Language;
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

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(rank) = self.rank {
            write!(f, "rank {rank}: ")?;
        }
        write!(f, "{}: {}", self.file, self.cause)
    }
}

/// Collects notes and problems, each once. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Diagnostics {
    collected: Arc<Mutex<Collected>>,
    language: Language,
}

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
    /// For each file that is being read in pieces, what each piece held.
    #[serde(skip)]
    pieces: HashMap<String, HashMap<usize, (u64, f64)>>,
}

impl Diagnostics {
    pub fn new(language: Language) -> Self {
        Diagnostics { language, ..Self::default() }
    }

    /// An empty collection in the same language.
    pub fn apart(&self) -> Self {
        Self::new(self.language)
    }

    pub fn language(&self) -> Language {
        self.language
    }

    fn lock(&self) -> MutexGuard<'_, Collected> {
        lock(&self.collected)
    }

    /// Tells the user something that is no error.
    pub fn note(&self, text: impl fmt::Display) {
        let text = self.language.write(&text);
        let mut collected = self.lock();
        if collected.noted.insert(text.clone()) {
            collected.notes.push(text);
        }
    }

    /// Reports input that is left out. `table` is the one being read, if any.
    pub fn unreadable(&self, rank: Option<i64>, file: impl ToString, table: Option<&str>, cause: impl fmt::Display) {
        let (file, table) = (file.to_string(), table.map(str::to_owned));
        self.problem(Problem { rank, file, table, cause: self.language.write(&cause) });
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

    #[doc(hidden)]
    pub fn forget_all(&self) {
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

    #[doc(hidden)]
    pub fn findings(&self) -> Findings {
        Findings(self.lock().clone())
    }

    #[doc(hidden)]
    pub fn absorb(&self, Findings(found): Findings) {
        found.notes.into_iter().for_each(|note| self.note(note));
        let mut collected = self.lock();
        collected.damaged.extend(found.damaged);
        collected.problems.extend(found.problems);
    }

    /// Books the rows and the time in piece `number` of `count`. The piece that completes its file gets the sums.
    #[doc(hidden)]
    pub fn add_piece(&self, file: &str, number: usize, count: usize, held: (u64, f64)) -> Option<(u64, f64)> {
        let all = &mut self.lock().pieces;
        let pieces = all.entry(file.to_owned()).or_default();
        pieces.insert(number, held);
        let pieces = if pieces.len() == count { all.remove(file)? } else { return None };
        Some(pieces.values().fold((0, 0.0), |sum, held| (sum.0 + held.0, sum.1 + held.1)))
    }

    pub fn is_damaged(&self, table: &str, file: &str) -> bool {
        self.lock().damaged.contains(&(table.to_owned(), file.to_owned()))
    }

    /// If it grows while a query runs, the result may hold rows of a damaged file, and the query starts again.
    pub fn problem_count(&self) -> usize {
        self.lock().problems.len()
    }
}
