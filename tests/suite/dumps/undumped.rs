//! Origins in jobs of which only some ranks, steps or calls were dumped.

use serde_json::json;

use super::planted::*;
use crate::support::{Outcome, ascq, shared};

const ROW: &str = "step rank node cause ranks_reached";

fn origins(dump: &Dump) -> Vec<String> {
    lines(&dump.run("nan-origin", &[]).exits(0), ROW)
}

/// Step 0, with no folder for the ranks that have no nodes.
fn partial<const RANKS: usize>(ranks: [Vec<Node>; RANKS]) -> Dump {
    let missing: Vec<_> = (0..RANKS).filter(|&rank| ranks[rank].is_empty()).collect();
    let dump = Dump::of(ranks);
    for rank in missing {
        std::fs::remove_dir_all(dump.path(&format!("step0/rank{rank}"))).unwrap();
    }
    dump
}

fn op(name: &str, input: f64, output: f64) -> Node {
    node(&format!("Torch.{name}.0.forward"), &[t(input)], &[t(output)])
}

fn sum_in(ranks: &[i64], sent: f64, received: f64) -> Node {
    dist("all_reduce.0", &[t(sent)], json!({ "group": group(ranks) }), Some(t(received)))
}

/// The rows of both searches for a job that is healthy when given 1.0. They have to agree.
#[track_caller]
fn both_origins(job: impl Fn(f64) -> Dump) -> Vec<String> {
    let found = origins(&job(NAN));
    let drift = job(1.5).run("drift-origin", &["--baseline", &job(1.0).path("")]).exits(0);
    assert_eq!(lines(&drift, ROW), found);
    found
}

#[test]
fn the_default_group_is_blamed_only_if_its_size_is_shown() {
    let alone = Dump::of([vec![all_reduce(0, 1.0, NAN)]]).run("nan-origin", &[]).exits(0).says("size is not recorded");
    assert_eq!(lines(&alone, "cause"), ["peer not dumped"]);

    // Two ranks that send 1 each get 2 if they are the whole job.
    let after_a_sum_of = |total: f64| {
        both_origins(|bad| Dump::of([(); 2].map(|()| vec![all_reduce(0, 1.0, total), all_reduce(1, 1.0, total * bad)])))
    };
    assert_eq!(after_a_sum_of(3.0), ["0 0 all_reduce.1 peer not dumped [0,1]"]);
    assert_eq!(after_a_sum_of(2.0), ["0 0 all_reduce.1 communication [0,1]"]);
}

#[test]
fn a_broadcast_needs_only_its_root() {
    let broadcast = |data| vec![dist("broadcast.0", &[t(1.0), int(0)], json!({}), Some(t(data)))];
    assert_eq!(origins(&Dump::of([broadcast(1.0), broadcast(NAN)])), ["0 1 broadcast.0 communication [1]"]);
    assert_eq!(origins(&partial([vec![], broadcast(NAN)])), ["0 1 broadcast.0 peer not dumped [1]"]);
}

#[test]
fn an_unrecorded_message_from_an_undumped_peer_may_be_what_a_later_op_takes() {
    let posted = || batch(0, &[0, 1], &[("irecv", 0.0, 1)]);
    let found = both_origins(|bad| Dump::of([vec![posted(), op("relu", bad, bad)]]));
    assert_eq!(found, ["0 0 Torch.relu.0 peer not dumped [0]"]);
    assert_eq!(both_origins(|bad| Dump::of([vec![op("relu", bad, bad), posted()]])), ["0 0 Torch.relu.0 input [0]"]);
    assert_eq!(both_origins(|bad| Dump::of([vec![posted(), op("exp", 1.0, bad)]])), ["0 0 Torch.exp.0 computed [0]"]);
}

#[test]
fn a_fault_is_followed_through_an_undumped_rank() {
    let job = |input: f64, bad: f64| {
        partial([vec![op("exp", input, bad), send(0, bad, 1)], vec![], vec![recv(0, bad, 1), op("relu", bad, bad)]])
    };
    assert_eq!(both_origins(|bad| job(1.0, bad)), ["0 0 Torch.exp.0 computed [0,2]"]);
    assert_eq!(both_origins(|bad| job(bad, bad)), ["0 0 Torch.exp.0 input [0,2]"]);
    let spread = job(1.0, NAN).run("nan-spread", &[]).exits(0).says("rank 2 from rank 1");
    assert_eq!(lines(&spread, "rank from_rank hop via origin_rank"), ["0 null 0 origin 0", "2 1 2 unrecorded 0"]);
}

#[test]
fn an_arrival_that_no_origin_explains_comes_after_the_origins() {
    // Rank 0 sends its own fault to rank 1 only after rank 1's has come round to it.
    let found = both_origins(|bad| {
        partial([
            vec![op("abs", 1.0, 1.0), op("exp", 1.0, bad), recv(0, bad, 2), send(0, bad, 1)],
            vec![],
            vec![recv(0, bad, 1), send(0, bad, 0)],
        ])
    });
    assert_eq!(found, ["0 0 Torch.exp.0 computed [0]", "0 2 recv.0 peer not dumped [0,2]"]);
}

#[test]
fn arrivals_from_undumped_ranks_are_one_row_with_all_that_they_reached() {
    let job = |bad: f64| {
        let sum = || vec![op("abs", 1.0, 1.0), sum_in(&[0, 1, 2], 1.0, 3.0 * bad)];
        partial([sum(), vec![], sum(), vec![recv(0, bad, 1)]])
    };
    assert_eq!(both_origins(job), ["0 3 recv.0 peer not dumped [0,2,3]"]);
    let spread = job(NAN).run("nan-spread", &[]).exits(0).says("ranks 0,2,3 from rank 1");
    assert_eq!(lines(&spread, "rank from_rank hop via"), ["3 1 1 unrecorded", "0 1 1 unrecorded", "2 1 1 unrecorded"]);
}

#[test]
fn an_arrival_is_new_only_after_a_dumped_step_without_one() {
    let arrives = |data| [vec![recv(0, data, 1)]];
    let found = both_origins(|bad| {
        Dump::of(arrives(bad)).with_step(2, arrives(bad)).with_step(3, arrives(1.0)).with_step(7, arrives(bad))
    });
    assert_eq!(found, ["0 0 recv.0 peer not dumped [0]", "7 0 recv.0 peer not dumped [0]"]);
}

#[test]
fn a_dump_that_ends_early_is_not_taken_to_have_sent_sound_data() {
    let found = both_origins(|bad| Dump::of([vec![op("abs", 1.0, 1.0)], vec![sum_in(&[0, 1], 1.0, 2.0 * bad)]]));
    assert_eq!(found, ["0 1 all_reduce.0 peer not dumped [1]"]);
}

#[test]
fn part_of_a_real_job_gives_its_origin_or_an_undumped_peer() {
    let Some(dumps) = shared("real/dumps") else { return };
    let run = |query: &str, set: &str, ranks: &str| -> Outcome {
        let [data, baseline] = [set, "healthy"].map(|set| format!("{dumps}/{set}"));
        ascq(&["run", query, &data, "--baseline", &baseline, "--ranks", ranks, "--json"]).exits(0)
    };
    for (query, set, origin) in [("nan-origin", "nan-origin", '1'), ("drift-origin", "drift", '3')] {
        for ranks in ["0,2,3", "0,1,2", "0"] {
            let cause = if ranks.contains(origin) { "computed" } else { "peer not dumped" };
            assert_eq!(lines(&run(query, set, ranks), "cause ranks_reached"), [format!("{cause} [{ranks}]")]);
        }
    }
}
