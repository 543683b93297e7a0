//! SQL over what Ascend NPU clusters write: profiles, precision dumps and expert placements.
//!
//! Open a [`Session`] on a folder or a bucket, then [`Session::run`] a named query or give [`Session::sql`] your own.
//! Results are Arrow record batches. The items on this page are the stable interface.

#[cfg(feature = "cli")]
mod app;
pub mod catalog;
pub mod export;
pub mod html;
pub mod output;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use app::cli;
pub use arrow;
pub use ascq_base::selection::IdSet;
pub use ascq_base::{Diagnostics, Error, ErrorKind, Language, Problem};
pub use ascq_engine::answer::{Answer, RowSet, Section};
pub use ascq_engine::distributed::WorkerStats;
pub use ascq_engine::library::Params;
pub use ascq_engine::options::{LinkOptions, Options};
pub use ascq_engine::{Partial, Session, library};
pub use ascq_read::expert::ExpertOptions;
pub use ascq_read::profile::ProfileOptions;
pub use ascq_read::registry::Domain;
pub use ascq_read::store::{Addressing, StoreOptions, Traffic};
#[doc(hidden)]
pub use ascq_sim as simulate;
/// Waits for a call of a [`Session`], in a program that has no async runtime.
pub use futures::executor::block_on;
