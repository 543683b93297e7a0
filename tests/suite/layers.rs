//! The compiler holds the layers between crates. This holds those between the folders of one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{files_under, project};

type Module = Vec<String>;

fn crates() -> Vec<PathBuf> {
    let inner = fs::read_dir(project("crates")).unwrap().map(|entry| entry.unwrap().path());
    inner.chain([project(""), project("udfs")]).map(|folder| folder.join("src")).collect()
}

fn code_under(source: &Path) -> Vec<PathBuf> {
    let is_code = |file: &PathBuf| file.extension().is_some_and(|end| end == "rs") && !file.ends_with("tests.rs");
    files_under(source).into_iter().filter(is_code).collect()
}

/// Each module of a crate, with the paths inside the crate that its code names.
fn imports(source: &Path) -> Vec<(Module, Module)> {
    let path = Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut found = Vec::new();
    for file in code_under(source) {
        let steps = file.strip_prefix(source).unwrap().with_extension("");
        let own: Module =
            steps.iter().map(|step| step.to_string_lossy().into_owned()).filter(|step| step != "mod").collect();
        let text = fs::read_to_string(&file).unwrap();
        for named in path.captures_iter(text.split("mod tests {").next().unwrap()) {
            let mut target = if &named[1] == "crate" { Vec::new() } else { own[..own.len() - 1].to_vec() };
            for step in named[2].split("::").skip(1) {
                if step == "super" { drop(target.pop()) } else { target.push(step.to_owned()) }
            }
            for item in named.get(3).map_or("", |list| list.as_str()).split(',') {
                found
                    .push((own.clone(), [&target[..], &[item.trim().split("::").next().unwrap().to_owned()]].concat()));
            }
        }
    }
    found
}

#[test]
fn no_folder_is_part_of_a_circle_of_imports() {
    for source in crates() {
        // An import counts between the two siblings at which the paths part.
        let mut edges: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
        for (from, to) in imports(&source) {
            if let Some(depth) = from.iter().zip(&to).position(|(a, b)| a != b) {
                edges.entry(from[..=depth].to_vec()).or_default().insert(to[..=depth].to_vec());
            }
        }
        for folder in edges.keys().filter(|module| source.join(module.join("/")).is_dir()) {
            let (mut reached, mut open) = (BTreeSet::new(), vec![folder]);
            while let Some(module) = open.pop() {
                open.extend(edges.get(module).into_iter().flatten().filter(|next| reached.insert(*next)));
            }
            assert!(
                !reached.contains(folder),
                "{}: {folder:?} imports itself, through some of {reached:?}",
                source.display()
            );
        }
    }
}

#[test]
fn only_the_application_ends_the_process_or_prints() {
    let forbidden = Regex::new(r"process::(exit|abort)|libc::(signal|raise)|tokio::signal|e?println!").unwrap();
    for file in
        crates().into_iter().flat_map(|source| code_under(&source)).filter(|file| !file.starts_with(project("src/app")))
    {
        assert!(!forbidden.is_match(&fs::read_to_string(&file).unwrap()), "{}", file.display());
    }
}

#[test]
fn readers_and_algorithms_do_not_depend_on_datafusion() {
    for name in ["base", "algo", "read", "sim"] {
        let manifest = fs::read_to_string(project(&format!("crates/{name}/Cargo.toml"))).unwrap();
        assert!(!["datafusion", "ascq-udfs", "ascq-engine"].iter().any(|word| manifest.contains(word)), "{name}");
    }
}
