//! `ascq mcp`, through the official Python client.

use ascq::library::Library;

use crate::support::{SAMPLE, Scratch, ascq, ascq_reading, cut_short, python};

#[test]
fn the_official_client_gets_answers_only_from_inside_the_locations() {
    let scratch = Scratch::new();
    for folder in ["inside", "outside"] {
        std::fs::create_dir(scratch.at(folder)).unwrap();
        scratch.copy(SAMPLE, &format!("{folder}/job"));
        scratch.copy("testdata/experts", &format!("{folder}/experts"));
    }
    cut_short(&scratch.copy(SAMPLE, "inside/damaged"), "kernel_details.csv", 1);
    python("mcp_client.py", "mcp", &[&scratch.at("")]);
}

#[test]
fn a_missing_location_is_refused_at_the_start() {
    ascq_reading("", &["mcp", "no/such/folder"]).exits(2).says("no/such/folder");
    assert_eq!(ascq_reading("", &["mcp"]).exits(0).stdout, "");
}

#[test]
fn the_skill_page_names_only_queries_that_exist() {
    let (page, library) = (ascq(&["mcp", "--skill"]).exits(0).stdout, Library::load(&[]).unwrap());
    let names: Vec<_> = page.split('`').skip(1).step_by(2).filter(|name| name.contains('-')).collect();
    let unknown: Vec<_> = names.iter().filter(|name| library.find(name).is_none()).collect();
    assert!(names.contains(&"slow-card") && unknown.is_empty(), "{unknown:?}");
}
