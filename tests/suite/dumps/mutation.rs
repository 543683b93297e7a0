//! Seeded mutations of sample files: each must be read or refused, and never panic or hang.
//!
//! `ASCQ_BINARY` names another build to try, since the long run wants a release one.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use regex::Regex;

use super::planted::Dump;
use crate::support::{command, wait_at_most};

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
const READ_EVERYTHING: &str = "SELECT count(path) FROM dump_files \
    UNION ALL SELECT count(source) + count(parent_path) + count(input_norm) FROM dump_nodes \
    UNION ALL SELECT count(content) FROM dump_tensors UNION ALL SELECT count(parent) FROM dump_structure \
    UNION ALL SELECT count(*) FROM dump_matches UNION ALL SELECT count(*) FROM dump_unmatched \
    UNION ALL SELECT count(*) FROM nan_origin";
const HANG: Duration = Duration::from_secs(300);

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""[^"]*"|[-A-Za-z0-9.]+"#).unwrap());

/// Mostly swaps one token, which keeps the JSON valid and so reaches the code behind the parser.
fn mutate(text: &str, random: &mut impl Rng) -> Vec<u8> {
    let mut text = text.to_owned();
    for _ in 0..random.random_range(1..4) {
        let mut any_token = || {
            let line = text.as_bytes()[..random.random_range(0..text.len())]
                .iter()
                .rposition(|&byte| byte == b'\n')
                .unwrap_or(0);
            TOKEN
                .find_iter(&text[line..])
                .nth(random.random_range(0..2))
                .map_or(0..1, |token| line + token.start()..line + token.end())
        };
        let (target, other) = (any_token(), &text[any_token()]);
        let is_key = text[target.end..].starts_with(':');
        let fitting: Vec<_> =
            TOKENS.into_iter().filter(|token| !is_key || token.starts_with('"')).chain([other]).collect();
        let replacement = fitting.choose(random).unwrap().to_string();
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

/// Mutates one file of each rank of many steps, since starting a query costs more than reading them. Returns how many.
fn round(seed: u64, steps: usize) -> usize {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (sample, dump) = (Dump::sample("nan"), Dump::empty());
    for (step, rank) in (0..steps).flat_map(|step| (0..4).map(move |rank| (step, rank))) {
        let victim = *FILES.choose(&mut random).unwrap();
        for name in &FILES[2..] {
            let text = sample.read(&format!("step1/rank{rank}/{name}"));
            let content = if *name == victim { mutate(&text, &mut random) } else { text.into_bytes() };
            dump.write(&format!("step{step}/rank{rank}/{name}"), content);
        }
    }
    let mut ascq = std::env::var_os("ASCQ_BINARY").map_or_else(command, Command::new);
    ascq.args(["sql", READ_EVERYTHING, &dump.path("")])
        .stdout(Stdio::null())
        .stderr(File::create(dump.path("stderr")).unwrap());
    let status = wait_at_most(ascq.spawn().unwrap(), HANG);
    let messages = fs::read_to_string(dump.path("stderr")).unwrap();
    assert!(
        matches!(status.code(), Some(0 | 3)) && !messages.contains("panicked"),
        "seed {seed}: {status}\n{messages}"
    );
    steps * 4
}

#[test]
fn mutated_files_are_read_or_refused() {
    round(0, 12);
}

#[test]
#[ignore = "takes ten minutes or more"]
fn ten_thousand_mutated_files_are_read_or_refused() {
    let (started, mut files, mut seeds) = (Instant::now(), 0, 1..);
    while files < 10_000 || started.elapsed() < Duration::from_secs(600) {
        files += round(seeds.next().unwrap(), 100);
    }
    println!("{files} mutated files in {:.0?}", started.elapsed());
}
