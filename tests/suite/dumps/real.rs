//! Dumps that msprobe wrote of a real training job, whose program recorded the truth.

use std::fs;

use super::planted::lines;
use crate::support::{ascq, read_json, shared};

#[test]
fn all_pairs_are_found_and_no_false_one() {
    for set in ["healthy", "nan-origin", "drift"] {
        let Some(data) = shared(&format!("real/dumps/{set}")) else { return };
        let truth = fs::read_to_string(format!("{data}/truth.csv")).unwrap();
        let sql = "SELECT step, rank, node, peer_rank, peer_node FROM dump_matches WHERE NOT payload_differs";
        let found = ascq(&["sql", sql, &data, "--format", "csv"]).exits(0).stdout;
        let [truth, found] = [&truth, &found].map(|text| {
            let mut lines: Vec<_> = text.lines().collect();
            lines.sort_unstable();
            lines
        });
        assert_eq!(found, truth, "{set}");
    }
}

#[test]
fn the_planted_origins_are_the_only_ones() {
    let Some(dumps) = shared("real/dumps") else { return };
    let healthy = format!("{dumps}/healthy");
    for (query, set) in [
        ("nan-origin", "nan-origin"),
        ("nan-origin", "healthy"),
        ("drift-origin", "drift"),
        ("drift-origin", "healthy"),
    ] {
        let data = format!("{dumps}/{set}");
        let truth = read_json(format!("{data}/truth.json"));
        let columns = ["step", "rank", "node", "module"];
        let expected =
            Some(columns.map(|column| truth[format!("origin_{column}")].clone())).filter(|origin| !origin[0].is_null());
        let rows = ascq(&["run", query, &data, "--baseline", &healthy, "--json"]).exits(0).json();
        let found: Vec<_> =
            rows.as_array().unwrap().iter().map(|row| columns.map(|column| row[column].clone())).collect();
        assert_eq!(found, Vec::from_iter(expected), "{query} on {set}");
    }
}

#[test]
fn overflow_levels_are_as_many_as_msprobe_gives() {
    let Some(data) = shared("real/dumps/nan-origin") else { return };
    let sql = "SELECT overflow_level, count(*) AS nodes FROM dump_overflow GROUP BY 1 ORDER BY 1";
    assert_eq!(
        lines(&ascq(&["sql", sql, &data, "--json"]).exits(0), "overflow_level nodes"),
        ["critical 7", "high 136"]
    );
}
