//! Seeded properties of the dispatch planner, with a general LP solver as the judge of what is optimal.

use ascq_algo::expert::{Layer, Policy, Replica, Tier, Topology, Weights, pick_expert, plan, round_to_one_slot};
use microlp::{ComparisonOp, OptimizationDirection, Problem, Variable};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Includes GPUs with no slot, an expert twice on a GPU, experts without load, ties, and a last node that is not full.
fn random_layer(seed: u64, most_gpus: usize) -> Layer {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let gpus = rng.random_range(2..=most_gpus);
    let topology = Topology { gpus, gpus_per_node: rng.random_range(1..=gpus.div_ceil(2)) };
    let experts = rng.random_range(1..=gpus);
    let draw = |rng: &mut ChaCha8Rng| match seed % 3 {
        0 => f64::from(rng.random_range(0..4)),
        1 => rng.random_range(0.5..1.0),
        _ => rng.random_range(0.0..1.0_f64).powi(4),
    };
    let tokens: Vec<f64> = (0..experts).map(|expert| draw(&mut rng) + f64::from(expert == 0)).collect();
    let mut held: Vec<usize> = (0..experts).collect();
    held.extend((0..rng.random_range(0..=2 * gpus)).map(|_| rng.random_range(0..experts)));
    held.shuffle(&mut rng);
    let mut hosts: Vec<usize> = (0..held.len()).map(|_| rng.random_range(0..gpus)).collect();
    hosts.sort_unstable();
    let slot = |(slot, (gpu, expert)): (usize, (usize, usize))| {
        (Replica { gpu, slot: slot as i64 }, expert as i64, tokens[expert])
    };
    Layer::new(topology, hosts.into_iter().zip(held).enumerate().map(slot).collect())
}

/// Tokens that leave their node, tokens that leave their GPU, and the largest load.
fn figures(layer: &Layer, plan: &[Weights]) -> [f64; 3] {
    let mut by_tier = [0.0; 3];
    for (expert, weights) in layer.experts.iter().zip(plan) {
        for (source, row) in weights.rows().enumerate() {
            for (replica, weight) in expert.replicas.iter().zip(row) {
                by_tier[layer.topology.tier(source, replica.gpu) as usize] += weight * layer.tokens_per_source(expert);
            }
        }
    }
    [by_tier[2], by_tier[1] + by_tier[2], layer.largest_load(plan)]
}

const CROSS_NODE: usize = 0;
const OFF_GPU: usize = 1;
const LARGEST: usize = 2;

/// Minimises the three figures in `order`, over a variable for each source and replica.
fn solve_lp(layer: &Layer, cap: f64, order: [usize; 3]) -> [f64; 3] {
    let mut bounds = [f64::INFINITY, f64::INFINITY, cap * (1.0 + 1e-10)];
    for goal in order {
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let totals: Vec<Variable> =
            (0..3).map(|index| problem.add_var(f64::from(index == goal), (0.0, bounds[index]))).collect();
        let mut sums = vec![vec![(totals[LARGEST], -1.0)]; layer.topology.gpus];
        sums.extend([vec![(totals[CROSS_NODE], -1.0)], vec![(totals[OFF_GPU], -1.0)]]);
        for expert in &layer.experts {
            for source in 0..layer.topology.gpus {
                let mut sent = Vec::new();
                for replica in &expert.replicas {
                    let term = (problem.add_var(0.0, (0.0, f64::INFINITY)), 1.0);
                    let tier = layer.topology.tier(source, replica.gpu);
                    sent.push(term);
                    sums[replica.gpu].push(term);
                    sums[layer.topology.gpus + CROSS_NODE].extend((tier == Tier::CrossNode).then_some(term));
                    sums[layer.topology.gpus + OFF_GPU].extend((tier != Tier::SameGpu).then_some(term));
                }
                problem.add_constraint(sent, ComparisonOp::Eq, layer.tokens_per_source(expert));
            }
        }
        for sum in sums {
            problem.add_constraint(sum, ComparisonOp::Le, 0.0);
        }
        bounds[goal] =
            problem.solve().expect("the uniform split is feasible").solution().unwrap().objective().max(0.0) + 1e-8;
    }
    bounds
}

fn assert_close(found: [f64; 3], expected: [f64; 3], what: &str) {
    let close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5);
    assert!(close, "{what}: the flow gives {found:?}, the LP {expected:?}");
}

#[test]
fn the_flow_agrees_with_an_lp_solver() {
    for seed in 0..120 {
        let layer = random_layer(seed, 8);
        let slack = [0.0, 0.05][seed as usize % 2];
        let cap = layer.largest_load(&plan(&layer, Policy::Uniform, 0.0)) * (1.0 + slack);
        let local = figures(&layer, &plan(&layer, Policy::BalancedLocal, slack));
        assert_close(
            local,
            solve_lp(&layer, cap, [CROSS_NODE, OFF_GPU, LARGEST]),
            &format!("balanced-local, seed {seed}"),
        );
        let balanced = figures(&layer, &plan(&layer, Policy::LeastLoaded, 0.0));
        assert_close(
            balanced,
            solve_lp(&layer, cap, [LARGEST, CROSS_NODE, OFF_GPU]),
            &format!("least-loaded, seed {seed}"),
        );
    }
}

#[test]
fn weights_sum_to_one_over_true_replicas() {
    for (seed, policy) in (0..100).flat_map(|seed| Policy::ALL.map(|policy| (seed, policy))) {
        let layer = random_layer(seed, 24);
        let exact = plan(&layer, policy, 0.0);
        let rounded = round_to_one_slot(&layer, policy, &exact);
        for (index, expert) in layer.experts.iter().enumerate() {
            assert_eq!(exact[index].rows().count(), layer.topology.gpus);
            for row in exact[index].rows().chain(rounded[index].rows()) {
                let whole = (row.iter().sum::<f64>() - 1.0).abs() < 1e-12 && row.iter().all(|&weight| weight >= 0.0);
                assert!(whole && row.len() == expert.replicas.len(), "{policy:?}, seed {seed}: {row:?}");
            }
            assert!(rounded[index].rows().all(|row| row.contains(&1.0)), "{policy:?}, seed {seed}");
        }
    }
}

#[test]
fn the_cap_holds_and_slack_only_buys_locality() {
    for seed in 0..300 {
        let layer = random_layer(seed, 40);
        let of = |policy, slack| figures(&layer, &plan(&layer, policy, slack));
        let (uniform, nearest, least) =
            (of(Policy::Uniform, 0.0), of(Policy::Nearest, 0.0), of(Policy::LeastLoaded, 0.0));
        let mut cross_node = uniform[CROSS_NODE];
        for slack in [0.0, 0.02, 1e6] {
            let local = of(Policy::BalancedLocal, slack);
            assert!(local[LARGEST] <= uniform[LARGEST] * (1.0 + slack) + 1e-8, "seed {seed}");
            assert!(least[LARGEST] <= local[LARGEST] + 1e-8 && local[CROSS_NODE] <= cross_node + 1e-8, "seed {seed}");
            cross_node = local[CROSS_NODE];
        }
        assert!(
            (cross_node - nearest[CROSS_NODE]).abs() < 1e-8,
            "seed {seed}: with no cap, it is as local as the nearest pick"
        );
    }
}

#[test]
fn the_fallback_is_fair_and_follows_its_seed() {
    let mut differences = 0;
    for seed in 0..100 {
        let layer = random_layer(seed, 40);
        let Topology { gpus, gpus_per_node } = layer.topology;
        for (expert, nearest) in layer.experts.iter().zip(plan(&layer, Policy::Nearest, 0.0)) {
            let mut fallbacks = vec![0; expert.replicas.len()];
            for source in 0..gpus {
                let pick = |seed| pick_expert(source, &expert.replicas, gpus_per_node, seed).unwrap();
                let index = expert.replicas.binary_search(&pick(1)).unwrap();
                assert!(nearest.row(source)[index] > 0.0);
                fallbacks[index] += usize::from(layer.topology.tier(source, pick(1).gpu) == Tier::CrossNode);
                differences += usize::from(pick(1) != pick(2));
            }
            assert!(
                fallbacks.iter().max().unwrap() - fallbacks.iter().min().unwrap() <= 1,
                "seed {seed}: {fallbacks:?}"
            );
        }
    }
    assert!(differences > 0);
}
