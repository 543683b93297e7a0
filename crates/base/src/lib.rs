//! What all parts of ascq share: errors and the words they are told in, sizes, and selections of ranks and steps.

pub mod cleanup;
mod diagnostics;
mod error;
pub mod folders;
mod language;
pub mod message;
pub mod names;
mod progress;
pub mod selection;
pub mod shelf;
pub mod size;
pub mod suggest;
pub mod sync;
pub mod text;
mod types;

pub use diagnostics::{Diagnostics, Findings, Problem};
pub use error::{Error, ErrorKind};
pub use language::Language;
pub use message::Message;
pub use progress::Progress;
pub use types::{Type, arrow_fields};
