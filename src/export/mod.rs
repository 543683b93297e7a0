//! Files for other tools.

#[doc(hidden)]
pub mod destination;
pub mod dispatch;
pub mod placement;
pub mod trace;
pub mod vis;
