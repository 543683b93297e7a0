//! Plans and runs SQL and named queries over a location, in this process or on workers.

pub mod answer;
mod by_rank;
pub mod distributed;
mod error;
pub mod library;
pub mod memory;
pub mod options;
mod repairs;
mod scan;
mod session;
mod small;
mod spool;
mod state;
mod stop;
pub mod threads;

pub use error::plain_error;
pub use session::{Partial, Session};
