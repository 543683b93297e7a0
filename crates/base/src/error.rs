//! Why there is no answer.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::{Language, Message};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The data is missing, damaged, or not what the query needs.
    BadInput,
    /// The SQL, a query's file, a name or a parameter is wrong.
    BadQuery,
    /// A bucket, a disk or a worker failed or refused. The data may be sound, and trying again may help.
    Store,
    /// The work or the input is over a limit, such as `--memory-limit`.
    Limit,
    /// The caller stopped the work.
    Cancelled,
}

/// What every failure of a session holds: take it with `error.downcast_ref::<ascq::Error>()`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    reach: Reach,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Reach {
    /// Met by a reader, it costs that file, and the rest answers.
    File,
    /// No answer may be given after it.
    Query,
    /// The location holds no input of one kind, and may hold another.
    Absent,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let reach = if matches!(kind, ErrorKind::Store | ErrorKind::Cancelled) { Reach::Query } else { Reach::File };
        Error { kind, message: Message::of(message), reach }
    }

    #[doc(hidden)]
    pub fn store(message: impl Display) -> Self {
        Self::new(ErrorKind::Store, message)
    }

    #[doc(hidden)]
    pub fn limit(message: impl Display) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    #[doc(hidden)]
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, crate::say!("query.cancelled"))
    }

    /// `message` says what was looked for.
    #[doc(hidden)]
    pub fn absent(message: impl Display) -> Self {
        Error { reach: Reach::Absent, ..Self::new(ErrorKind::BadInput, message) }
    }

    /// A whole chain as one error, of the kind that it holds, or else of `usual`.
    #[doc(hidden)]
    pub fn of(error: &anyhow::Error, usual: ErrorKind) -> Self {
        match Self::within(error) {
            Some(typed) => Error { message: Message::of(error), ..*typed },
            None => Self::new(usual, error),
        }
    }

    /// Bad input that no answer can do without.
    #[doc(hidden)]
    pub fn fatal(error: anyhow::Error) -> anyhow::Error {
        Error { reach: Reach::Query, ..Self::of(&error, ErrorKind::BadInput) }.into()
    }

    /// The same error, which now shows in `language` wherever it is printed.
    #[doc(hidden)]
    pub fn in_language(self, language: Language) -> Self {
        Error { message: Message::of(self.message.text(language)), ..self }
    }

    /// Whether `error` says nothing about a file, so that leaving the file out would be wrong.
    #[doc(hidden)]
    pub fn ends_query(error: &anyhow::Error) -> bool {
        Self::within(error).is_some_and(|typed| typed.reach == Reach::Query)
    }

    #[doc(hidden)]
    pub fn is_absence(error: &anyhow::Error) -> bool {
        Self::within(error).is_some_and(|typed| typed.reach == Reach::Absent)
    }

    /// A chain skips an error that is a context, and one that an I/O error wraps.
    fn within(error: &anyhow::Error) -> Option<&Error> {
        let mut causes = error.chain().filter_map(|cause| {
            let inside_io = || cause.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref();
            cause.downcast_ref().or_else(inside_io)
        });
        error.downcast_ref().or_else(|| causes.next())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.message, f)
    }
}

impl std::error::Error for Error {}
