//! The engine's errors, as the exceptions of `ascq.errors`.

use ascq::{ErrorKind, Partial, Problem, RowSet, Session};
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::rows::Answer;

import_exception!(ascq.errors, BadInput);
import_exception!(ascq.errors, BadQuery);
import_exception!(ascq.errors, Cancelled);
import_exception!(ascq.errors, Forked);
import_exception!(ascq.errors, LimitError);
import_exception!(ascq.errors, PartialResult);
import_exception!(ascq.errors, StoreError);

fn partial(text: String, problems: &[Problem], answer: Option<ascq::Answer>) -> PyErr {
    let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
    PartialResult::new_err((text, problems, answer.map(Answer)))
}

/// Unreadable input does not stop a stream, which gives its other rows and then fails as bad input.
pub fn raised_by_stream(error: anyhow::Error, session: &Session, given: RowSet) -> PyErr {
    let problems = session.diagnostics().problems();
    match ascq::Error::of(&error, ErrorKind::BadQuery).kind() {
        ErrorKind::BadInput if !problems.is_empty() => partial(format!("{error:#}"), &problems, Some(given.into())),
        _ => raised(error),
    }
}

pub fn raised(error: anyhow::Error) -> PyErr {
    let text = format!("{error:#}");
    if let Some(rest) = error.downcast_ref::<Partial>() {
        return partial(text, &rest.problems, rest.answers.first().cloned());
    }
    match ascq::Error::of(&error, ErrorKind::BadQuery).kind() {
        ErrorKind::BadInput => BadInput::new_err(text),
        ErrorKind::Store => StoreError::new_err(text),
        ErrorKind::Limit => LimitError::new_err(text),
        ErrorKind::Cancelled => Cancelled::new_err(text),
        _ => BadQuery::new_err(text),
    }
}
