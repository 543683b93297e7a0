//! What a release offered stays: `tests/interface.txt` may only grow.

use std::collections::BTreeSet;
use std::fs;

use ascq::catalog::{self, Kind};
use ascq::library::Library;

use crate::support::project;

fn add_command(names: &mut BTreeSet<String>, path: &str, command: &clap::Command) {
    names.insert(format!("command {path}"));
    for arg in command.get_arguments() {
        let longs =
            arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default()).map(|long| format!("--{long}"));
        names.extend(
            longs.chain(arg.get_short().map(|short| format!("-{short}"))).map(|flag| format!("flag {path} {flag}")),
        );
    }
    command.get_subcommands().for_each(|inner| add_command(names, &format!("{path} {}", inner.get_name()), inner));
}

/// A query's columns and a report's sections are also its JSON keys.
fn offered() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    add_command(&mut names, "ascq", &ascq::cli::command());
    let library = Library::load(&[]).unwrap();
    for query in library.public() {
        let name = query.command_name();
        names.insert(format!("query {name}"));
        names.extend(library.params(query).unwrap().iter().map(|param| format!("parameter {name} {}", param.name)));
        names
            .extend(query.header.columns.iter().map(|column| format!("column {name} {} {}", column.name, column.kind)));
        names.extend(query.header.sections.iter().map(|section| format!("section {name} {}", section.name)));
    }
    for table in catalog::list(&library, Some(Kind::Tables)).unwrap().to_json().unwrap() {
        let name = table["name"].as_str().unwrap();
        let columns = catalog::describe(&library, name).unwrap().rows.to_json().unwrap();
        names.extend(
            columns
                .iter()
                .map(|column| format!("column {name} {} {}", column["column"], column["type"]).replace('"', "")),
        );
    }
    names.extend(ascq_udfs::functions().map(|function| format!("function {}", function.syntax())));
    names
}

#[test]
fn nothing_promised_is_gone_and_nothing_offered_is_unrecorded() {
    let file = project("tests/interface.txt");
    let promised: BTreeSet<_> = fs::read_to_string(&file).unwrap().lines().map(str::to_owned).collect();
    let offered = offered();
    let gone: Vec<_> = promised.difference(&offered).collect();
    assert!(gone.is_empty(), "users rely on these: {gone:#?}");
    if crate::support::is_blessing() {
        return fs::write(file, offered.into_iter().map(|name| name + "\n").collect::<String>()).unwrap();
    }
    let new: Vec<_> = offered.difference(&promised).collect();
    assert!(new.is_empty(), "record these with ASCQ_BLESS=1 cargo test interface: {new:#?}");
}
