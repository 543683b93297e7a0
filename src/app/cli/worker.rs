//! `ascq worker`.

use anyhow::Result;
use ascq_engine::distributed::{Worker, WorkerOptions};
use ascq_engine::threads::Threads;

use crate::app::console::{Status, tell};
use crate::app::runtime::block_on;
use crate::{LinkOptions, Options, StoreOptions};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The most memory for queries, such as 4G [default: 3/4 of the machine's or cgroup's]
    #[arg(long, value_name = "SIZE", env = "ASCQ_MEMORY_LIMIT", value_parser = ascq_base::size::parse)]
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
    let mut options = Options::default();
    (options.threads, options.memory_limit, options.link, options.store) = (threads, memory_limit, link, store);
    let threads = Threads::new(options.thread_count())?;
    block_on(&options.clone(), async {
        let worker = Worker::bind(&worker, options)?;
        tell(&format!("worker listening on {}", worker.url()));
        threads.run(|| worker.serve()).await.map(|()| Status::Answered)
    })
}
