//! An answer that leaves out unreadable input is an error, unless the caller has asked for such answers.

use std::fmt;
use std::sync::{Arc, Mutex};

use ascq_base::selection::Selection;
use ascq_base::sync::lock;
use ascq_base::{Diagnostics, Error, ErrorKind, Problem, say};

use crate::answer::Answer;

/// What a call would have given under [`crate::options::Options::allow_partial`].
/// Take it with `error.downcast_ref::<ascq::Partial>()`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Partial {
    /// One for each query. None for a stream, which has given its rows before it fails, and for a pack, which is written.
    pub answers: Vec<Answer>,
    /// The input that they leave out.
    pub problems: Vec<Problem>,
}

impl Partial {
    pub(super) fn into_error(self, diagnostics: &Diagnostics) -> anyhow::Error {
        let summary = Error::new(ErrorKind::BadInput, say!("query.partial", count = self.problems.len()));
        anyhow::Error::new(self).context(summary.in_language(diagnostics.language()))
    }
}

impl fmt::Display for Partial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        f.write_str(&self.problems.iter().take(SHOWN).map(ToString::to_string).collect::<Vec<_>>().join("; "))
    }
}

impl std::error::Error for Partial {}

/// The tables that one call has scanned, each with the ranks that it asked for. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Scanned(Arc<Mutex<Vec<(String, Selection)>>>);

impl Scanned {
    pub fn add(&self, table: &str, selection: &Selection) {
        lock(&self.0).push((table.to_owned(), selection.clone()));
    }

    /// Those of a session's problems that have cost this call rows.
    pub fn affected_by(&self, mut problems: Vec<Problem>) -> Vec<Problem> {
        let scans = lock(&self.0);
        problems.retain(|problem| {
            scans.iter().any(|(table, selection)| {
                problem.table.as_ref().is_none_or(|own| own == table)
                    && problem.rank.is_none_or(|rank| selection.has_rank(rank))
            })
        });
        problems
    }
}
