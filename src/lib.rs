//! SQL over what Ascend NPU clusters write: profiles, precision dumps and expert placements.
//!
//! Open a [`Session`] on a folder or a bucket, then [`Session::run`] a named query or give [`Session::sql`] your own.
//! Results are Arrow record batches. The items on this page are the stable interface.

mod answer;
pub mod catalog;
#[doc(hidden)]
pub mod cli;
mod distributed;
mod dump;
mod engine;
mod expert;
mod format;
pub mod html;
pub mod library;
mod mcp;
mod options;
pub mod output;
mod pack;
mod problem;
mod process;
mod profile;
mod rows;
mod scan;
mod selection;
mod shell;
#[doc(hidden)]
pub mod simulate;
mod size;
mod source;
mod store;
mod suggest;
mod sync;
mod table;

pub use datafusion::arrow;

pub use answer::{Answer, RowSet, Section};
pub use distributed::{LinkOptions, WorkerStats};
pub use engine::Session;
pub use expert::ExpertOptions;
pub use library::Params;
pub use options::{Language, Options};
pub use problem::{Diagnostics, Problem};
pub use selection::IdSet;
pub use store::{Addressing, StoreOptions, Traffic};
pub use table::Domain;
