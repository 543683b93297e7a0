//! Prints the seconds that the planner's call takes, for `benches/placement.py`.
//!
//! The arguments are the engine, the GPUs and the slots. Standard input has a line of token counts for each layer.

use std::error::Error;
use std::time::Instant;

use ascq_algo::expert::placement::{Job, Load, plan_afresh};
use ascq_algo::expert::{Engine, Topology};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [engine, gpus, slots] = &args[..] else { return Err("give ENGINE GPUS SLOTS".into()) };
    let job = Job {
        engine: if engine == "sglang" { Engine::Sglang } else { Engine::VllmAscend { tensor_parallel: 1 } },
        topology: Topology { gpus: gpus.parse()?, gpus_per_node: 8 },
        slots: slots.parse()?,
        max_imbalance: 1.01,
        imbalance_price: 10.0,
        once_per_node: None,
    };
    let text = std::io::read_to_string(std::io::stdin())?;
    let load: Result<Load, _> = text.lines().map(|line| line.split(' ').map(str::parse).collect()).collect();
    let loads = [load?];
    let mut times = [(); 3].map(|()| {
        let started = Instant::now();
        std::hint::black_box(plan_afresh(job, &loads));
        started.elapsed()
    });
    times.sort();
    println!("{}", times[1].as_secs_f64());
    Ok(())
}
