//! Running plans on worker processes, with `datafusion-distributed`.
//!
//! That crate cuts a plan into stages and moves their rows. Added here: how a scan is shared out, who may call a worker,
//! and the calls by which the coordinator learns that a worker is alive and what it could not read.

mod cluster;
mod codec;
mod control;
mod explain;
mod gate;
mod link;
mod plan;
mod subquery;
mod token;
mod worker;

pub use cluster::{Cluster, WorkerStats};
pub use worker::{Worker, WorkerOptions};
