//! Planned placements on random clusters and loads, judged by the engines' picks.

use ascq_algo::expert::placement::*;
use ascq_algo::expert::{Engine, Picker, Topology};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const VLLM: Engine = Engine::VllmAscend { tensor_parallel: 1 };

fn job(engine: Engine, gpus: usize, gpus_per_node: usize, slots: usize) -> Job {
    let topology = Topology { gpus, gpus_per_node };
    Job { engine, topology, slots, max_imbalance: 1.01, imbalance_price: 10.0, once_per_node: None }
}

fn zipf(layers: usize, experts: usize, exponent: f64, rng: &mut ChaCha8Rng) -> Load {
    let layer = |_| {
        let mut row: Vec<_> = (1..=experts).map(|rank| (1e5 / (rank as f64).powf(exponent)).round()).collect();
        row.shuffle(rng);
        row
    };
    (0..layers).map(layer).collect()
}

/// From one slot on each GPU to every expert on each, with idle experts and layers, and an old placement that has repeats.
fn random_case(seed: u64) -> (Job, Vec<Load>, Placement) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (per_node, nodes, groups) = (rng.random_range(1..=4), rng.random_range(1..=4), rng.random_range(1..=3));
    let (gpus, experts): (usize, usize) = (per_node * nodes, groups * rng.random_range(1..=5));
    let slots = gpus * rng.random_range(experts.div_ceil(gpus)..=experts.min(experts.div_ceil(gpus) + 3));
    let engine =
        *[Engine::Sglang, Engine::Sglang, VLLM, Engine::VllmAscend { tensor_parallel: 2 }].choose(rng).unwrap();
    let once_per_node = rng.random_bool(0.3).then_some(Routing { top_k: 1, groups, top_groups: 1 });
    let mut loads: Vec<_> =
        (0..rng.random_range(1..=2)).map(|_| zipf(3, experts, rng.random_range(0.0..3.0), rng)).collect();
    loads[0][0].fill(0.0);
    loads[0][1][1..].iter_mut().filter(|_| rng.random_bool(0.3)).for_each(|tokens| *tokens = 0.0);
    let layer = |_| {
        let mut held: Vec<_> =
            (0..slots).map(|slot| if slot < experts { slot } else { rng.random_range(0..experts) }).collect();
        held.shuffle(rng);
        held
    };
    (Job { once_per_node, ..job(engine, gpus, per_node, slots) }, loads, (0..3).map(layer).collect())
}

#[track_caller]
fn assert_sound(job: Job, experts: usize, plan: &Placement, seed: u64) {
    assert_eq!(fewest_moves(plan, job.topology.gpus), 0, "seed {seed}");
    for layer in plan {
        assert!(layer.len() == job.slots && layer.iter().all(|&expert| expert < experts), "seed {seed}");
        assert!((0..experts).all(|expert| layer.contains(&expert)), "seed {seed}");
    }
}

fn moves(new: &Placement, old: &Placement) -> usize {
    new.concat().iter().zip(old.concat()).filter(|(new, old)| **new != *old).count()
}

fn figures(job: Job, plan: &Placement, load: &Load) -> Figures {
    score(job.engine, job.topology, plan, load, None)
}

#[test]
fn every_plan_is_sound_repeatable_and_no_better_than_the_bounds() {
    for seed in 0..400 {
        let (job, loads, _) = random_case(seed);
        let plan = plan_afresh(job, &loads);
        assert_sound(job, loads[0][0].len(), &plan, seed);
        assert_eq!(plan, plan_afresh(job, &loads), "seed {seed}");
        let (found, least) = (figures(job, &plan, &loads[0]), bounds(job.topology, job.slots, &loads[0]));
        assert!(found.cross_node >= least.cross_node - 1e-9, "seed {seed}");
        assert!(found.imbalance_mean >= least.imbalance_mean - 1e-9, "seed {seed}");
    }
}

#[test]
fn a_replan_is_sound_and_keeps_to_its_moves() {
    for seed in 0..200 {
        let (job, loads, old) = random_case(seed);
        let budgets = [0, 1, 4, 1000].map(|more| fewest_moves(&old, job.topology.gpus) + more);
        for (plan, budget) in replan(job, &loads, &old, &budgets).iter().zip(budgets) {
            assert_sound(job, loads[0][0].len(), plan, seed);
            assert!(moves(plan, &old) <= budget, "seed {seed}");
        }
    }
}

#[test]
fn a_plan_does_not_depend_on_the_other_limits_asked_for() {
    for seed in 0..100 {
        let (job, loads, old) = random_case(seed);
        let budget = fewest_moves(&old, job.topology.gpus) + 3;
        assert_eq!(
            replan(job, &loads, &old, &[budget])[0],
            replan(job, &loads, &old, &[budget, 1000])[0],
            "seed {seed}"
        );
    }
}

#[test]
fn the_bound_holds_under_the_real_draws_and_for_each_load() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let loads = [(); 2].map(|()| zipf(6, 128, 0.4, rng));
    for engine in [Engine::Sglang, VLLM, Engine::VllmAscend { tensor_parallel: 4 }] {
        let job = job(engine, 12, 4, 144);
        let (for_one, for_both) = (plan_afresh(job, &loads[..1]), plan_afresh(job, &loads));
        assert!(figures(job, &for_one, &loads[0]).imbalance_worst <= 1.01);
        assert!(figures(job, &for_one, &loads[1]).imbalance_mean > 1.1);
        assert!(loads.iter().all(|load| figures(job, &for_both, load).imbalance_worst <= 1.01), "{engine:?}");
    }
}

#[test]
fn an_expert_too_hot_for_one_replica_on_each_node_is_gathered_on_one() {
    let load = vec![[vec![1000.0], vec![50.0; 20]].concat()];
    let job = Job { max_imbalance: 1.3, ..job(Engine::Sglang, 16, 8, 32) };
    // One replica on each of the two nodes would have four times the mean load.
    assert!(figures(job, &plan_afresh(job, std::slice::from_ref(&load)), &load).imbalance_worst < 1.6);
}

#[test]
fn more_moves_buy_more_balance_and_none_changes_nothing() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    let [before, now] = [(); 2].map(|()| [zipf(4, 64, 0.4, rng)]);
    for engine in [Engine::Sglang, VLLM] {
        let job = job(engine, 8, 2, 72);
        let old = plan_afresh(job, &before);
        let plans = replan(job, &now, &old, &[0, 8, 24, 100]);
        let means: Vec<_> = plans.iter().map(|plan| figures(job, plan, &now[0]).imbalance_mean).collect();
        assert!(plans[0] == old && means.is_sorted_by(|a, b| a > b) && means[3] <= 1.01, "{engine:?}: {means:?}");
    }
}

#[test]
fn planning_for_remote_nodes_keeps_groups_together() {
    let load = [zipf(2, 64, 0.3, &mut ChaCha8Rng::seed_from_u64(3))];
    let routing = Some(Routing { top_k: 4, groups: 4, top_groups: 1 });
    for engine in [Engine::Sglang, VLLM] {
        let plain = Job { max_imbalance: 1.1, ..job(engine, 8, 2, 64) };
        let grouped = Job { once_per_node: routing, ..plain };
        let old = plan_afresh(plain, &load);
        let remote = |plan: &Placement| score(engine, plain.topology, plan, &load[0], routing).remote_nodes.unwrap();
        // With each group on one node, a token leaves its node three times in four, and for one other.
        assert!(remote(&old) > 1.8 && (0.7..0.9).contains(&remote(&plan_afresh(grouped, &load))), "{engine:?}");
        let replanned = remote(&replan(grouped, &load, &old, &[64])[0]);
        assert!(replanned < remote(&old) - 0.1, "{engine:?}: {replanned}, from {}", remote(&old));
    }
}

#[test]
fn vllm_ascend_takes_turns_among_cards_and_keeps_a_cards_last_slot() {
    let topology = Topology { gpus: 6, gpus_per_node: 2 };
    assert_eq!(Picker::new(VLLM, topology).pick(7, &[1, 1, 4]), [1, 2, 1, 2, 1, 2]);
    assert_eq!(Picker::new(Engine::VllmAscend { tensor_parallel: 2 }, topology).pick(7, &[1, 4]), [1, 0, 0, 1, 1, 0]);
}
