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
mod spool;
mod subquery;
mod worker;

use std::path::PathBuf;

pub use cluster::{Cluster, WorkerStats};
pub use worker::{Worker, WorkerOptions};

/// What both ends of a connection to a worker need.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct LinkOptions {
    /// A file that holds the workers' token [default: the token in ASCQ_WORKER_TOKEN]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub token_file: Option<PathBuf>,

    /// The certificate, in PEM, of the authority that signed the workers' own [default: the system's]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub tls_ca: Option<PathBuf>,
}

/// The heading of these flags in `--help`.
pub const HEADING: &str = "Workers";
