//! Placing experts, and routing tokens to them.

mod commands;
mod engines;
mod plans;
mod reference;

use crate::support::{Outcome, command};

/// A folder of small inputs.
struct Files(tempfile::TempDir);

impl Files {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("专家 [1] ").tempdir().unwrap();
        files.iter().for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
        Files(folder)
    }

    /// Runs in the folder; `words` are split at spaces.
    fn run(&self, words: &str) -> Outcome {
        Outcome::of(command().current_dir(self.0.path()).args(words.split(' ')))
    }

    fn sql(&self, sql: &str, flags: &[&str]) -> Outcome {
        Outcome::of(command().current_dir(self.0.path()).args(["sql", sql, "--json"]).args(flags))
    }

    fn json(&self, name: &str) -> serde_json::Value {
        crate::support::read_json(self.0.path().join(name))
    }
}

/// A simulated load in SGLang's format. `step` decides which experts are hot, and must share no factor with `experts`.
fn skewed_load(dense: usize, layers: usize, experts: usize, step: usize) -> String {
    let tokens = |layer: usize, expert: usize| {
        if layer < dense { 0 } else { 100_000 / (5 + (expert * step + layer - dense) % experts) }
    };
    let rows: Vec<Vec<_>> =
        (0..dense + layers).map(|layer| (0..experts).map(|id| tokens(layer, id)).collect()).collect();
    serde_json::json!({ "logical_count": rows }).to_string()
}
