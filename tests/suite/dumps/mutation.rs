//! Seeded mutations of sample files: each must be read or refused, and never panic or hang.

use std::time::{Duration, Instant};

use ascq::{Options, Params, Session};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::planted::Dump;
use crate::support::block_on;

const TOKENS: [&str; 22] = [
    "null",
    "NaN",
    "-Infinity",
    "[]",
    "{}",
    "[[]]",
    "-1",
    "-100",
    "0",
    "7",
    "1e999",
    "9223372036854775807",
    "-9223372036854775808",
    "true",
    "\"\"",
    "\"output\"",
    "\"input_args\"",
    "\"irecv\"",
    "\"Distributed.irecv.1.forward\"",
    "\"Distributed.gather.0.forward\"",
    "\"Module.é\"",
    "\"shape\"",
];
const FILES: [&str; 5] = ["dump.json", "dump.json", "dump.json", "construct.json", "stack.json"];
/// Mutated files in one folder, since starting a query costs more than reading them.
const STEPS: usize = 12;

/// Mostly swaps one token, which keeps the JSON valid and so reaches the code behind the parser.
fn mutate(text: &str, random: &mut impl Rng) -> Vec<u8> {
    let pattern = regex::Regex::new(r#""[^"]*"|[-\w.]+"#).unwrap();
    let mut text = text.to_owned();
    for _ in 0..random.random_range(1..4) {
        let tokens: Vec<_> = pattern.find_iter(&text).map(|token| token.range()).collect();
        let (target, other) = (tokens.choose(random).unwrap().clone(), tokens.choose(random).unwrap().clone());
        let is_key = text[target.end..].starts_with(':');
        let other = &text[other];
        let fitting =
            TOKENS.iter().filter(|token| !is_key || token.starts_with('"')).chain([&other]).map(ToString::to_string);
        let replacement = fitting.collect::<Vec<_>>().choose(random).unwrap().clone();
        text.replace_range(target, &replacement);
    }
    let mut bytes = text.into_bytes();
    let place = random.random_range(0..bytes.len());
    match random.random_range(0..10) {
        0 => bytes.truncate(place),
        1 => bytes[place] = random.random(),
        2 => drop(bytes.drain(place..bytes.len().min(place + 200))),
        _ => {}
    }
    bytes
}

/// Returns how many files it mutated.
fn round(seed: u64) -> usize {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (sample, dump) = (Dump::sample("nan"), Dump::empty());
    for (step, rank) in (0..STEPS).flat_map(|step| (0..4).map(move |rank| (step, rank))) {
        let victim = *FILES.choose(&mut random).unwrap();
        for name in &FILES[2..] {
            let text = sample.read(&format!("step1/rank{rank}/{name}"));
            let content = if *name == victim { mutate(&text, &mut random) } else { text.into_bytes() };
            dump.write(&format!("step{step}/rank{rank}/{name}"), content);
        }
    }
    let work = async {
        let session = Session::open(&dump.path(""), Options::default())?;
        for table in ["dump_files", "dump_nodes", "dump_tensors", "dump_nonfinite", "dump_calls", "dump_structure"] {
            session.sql(&format!("SELECT * FROM {table}")).await?;
        }
        let none = Params::new();
        session.run_all(&["dump-matches", "dump-unmatched", "nan-origin"].map(|query| (query, &none))).await?;
        anyhow::Ok(session.diagnostics().problems())
    };
    let outcome = block_on(async { tokio::time::timeout(Duration::from_secs(300), work).await });
    let problems = outcome
        .unwrap_or_else(|_| panic!("seed {seed} hangs"))
        .unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
    assert!(problems.iter().all(|problem| !problem.cause.contains("panic")), "seed {seed}: {problems:?}");
    STEPS * 4
}

#[test]
fn mutated_files_are_read_or_refused() {
    round(0);
}

#[test]
#[ignore = "takes ten minutes or more"]
fn ten_thousand_mutated_files_are_read_or_refused() {
    let (started, mut files, mut seeds) = (Instant::now(), 0, 1..);
    while files < 10_000 || started.elapsed() < Duration::from_secs(600) {
        files += round(seeds.next().unwrap());
    }
    println!("{files} mutated files in {:.0?}", started.elapsed());
}
