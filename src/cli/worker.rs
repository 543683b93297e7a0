//! `ascq worker`.

use anyhow::Result;

use super::Status;
use super::common::{block_on, tell};
use crate::distributed::{LinkOptions, Worker, WorkerOptions};
use crate::{Options, StoreOptions};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The most memory for queries, such as 4G [default: 3/4 of the machine's or cgroup's]
    #[arg(long, value_name = "SIZE", env = "ASCQ_MEMORY_LIMIT", value_parser = crate::size::parse)]
    memory_limit: Option<u64>,

    #[command(flatten)]
    worker: WorkerOptions,

    #[command(flatten)]
    link: LinkOptions,

    #[command(flatten)]
    store: StoreOptions,
}

pub fn main(args: Args) -> Result<Status> {
    let Args { threads, memory_limit, worker, link, store } = args;
    let options = Options { threads, memory_limit, link, store, ..Options::default() };
    block_on(options.thread_count(), async {
        let worker = Worker::bind(&worker, options)?;
        tell(&format!("worker listening on {}", worker.url()));
        if worker.is_exposed() {
            tell("without --tls-cert, the token and the rows cross the network unencrypted");
        }
        worker.serve().await.map(|()| Status::Answered)
    })
}
