//! The manual's examples run, and its links lead somewhere.

use std::fs;
use std::path::Path;
use std::process::Command;

use ascq::{Options, Session};
use regex::Regex;

use crate::support::{Outcome, SAMPLE, ascq, block_on, project};

fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    fenced.captures_iter(&fs::read_to_string(project(page)).unwrap()).map(|block| block[1].to_owned()).collect()
}

#[test]
fn every_recipe_gives_rows() {
    let recipes = blocks("docs/cookbook.md", "sql");
    assert_eq!(recipes.len(), 10);
    block_on(async {
        let session = Session::open(project(SAMPLE).to_str().unwrap(), Options::default()).unwrap();
        for recipe in recipes {
            assert!(
                !session.sql(&recipe).await.unwrap_or_else(|error| panic!("{error:#}\n{recipe}")).is_empty(),
                "{recipe}"
            );
        }
    });
}

#[test]
fn the_example_rule_finds_the_slow_rank() {
    let rules = tempfile::tempdir().unwrap();
    fs::write(rules.path().join("busy-ranks.sql"), &blocks("docs/queries.md", "sql")[0]).unwrap();
    let args =
        ["run", "busy-ranks", SAMPLE, "--queries", rules.path().to_str().unwrap(), "--min-ratio", "1.1", "--json"];
    let found = ascq(&args).exits(0).json();
    assert_eq!(found.as_array().unwrap().iter().map(|row| row["rank"].as_i64().unwrap()).collect::<Vec<_>>(), [2; 5]);
}

#[test]
fn relative_links_lead_to_files() {
    let link = Regex::new(r"\]\(([^)#:]+)(#[^)]*)?\)").unwrap();
    let pages = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.filter(|page| page.is_file()).chain([project("README.md"), project("benches/README.md")]) {
        for target in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.parent().unwrap().join(&target[1]).exists(), "{}: {}", page.display(), &target[1]);
        }
    }
}

#[test]
fn the_guide_shows_what_its_commands_print() {
    let folder = tempfile::tempdir().unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_ascq")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for example in blocks("docs/guide.md", "console").concat().split("$ ").skip(1) {
        let (line, printed) = example.split_once('\n').unwrap();
        let outcome =
            Outcome::of(Command::new("sh").args(["-c", line]).env_clear().env("PATH", &path).current_dir(&folder));
        assert_eq!(outcome.exits(0).stdout, printed, "{line}");
    }
}
