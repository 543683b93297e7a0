//! Finds the traces of PyTorch's own profiler, which may have any name.

use std::collections::BTreeMap;

use anyhow::Result;
use ascq_base::say;

use crate::profile::capture::{Capture, Layout};
use crate::profile::role::Role;
use crate::profile::task::survive;
use crate::profile::trace;
use crate::source::Discovery;
use crate::store::{FileRef, is_own_output};

/// Files whose names differ only in their numbers are of one kind. This many are opened, in case the first is damaged.
const OPENED_OF_A_KIND: usize = 3;

pub fn has_trace_name(name: &str) -> bool {
    name.ends_with(".trace.json")
}

pub fn capture(file: &FileRef) -> Capture {
    Capture::new(&file.to_string(), Layout::Kineto, vec![(Role::Timeline, file.clone())])
}

/// Beside an Ascend profile, no file is opened, and those named as traces are only mentioned.
pub fn captures(discovery: &Discovery, has_others: bool) -> Result<Vec<Capture>> {
    let files = discovery.listing()?.root.walk().flat_map(|folder| &folder.files);
    if has_others {
        if let Some(file) = files.into_iter().find(|file| has_trace_name(file.name())) {
            discovery.diagnostics.note(say!("profile.trace_beside", file));
        }
        return Ok(Vec::new());
    }
    let mut kinds: BTreeMap<String, Vec<&FileRef>> = BTreeMap::new();
    for file in files.filter(|file| file.name().ends_with(".json") && Role::of_name(file.name()).is_none()) {
        kinds.entry(file.name().replace(|c: char| c.is_ascii_digit(), "")).or_default().push(file);
    }
    let holds_traces = |files: &Vec<&FileRef>| {
        for file in files.iter().filter(|file| !is_own_output(file)).take(OPENED_OF_A_KIND) {
            if has_trace_name(file.name()) || survive(trace::is_trace(&discovery.input, file))?.unwrap_or(false) {
                return Ok(true);
            }
        }
        anyhow::Ok(false)
    };
    let (kinds, mut found) = (kinds.into_values().collect::<Vec<_>>(), Vec::new());
    for (files, are_traces) in kinds.iter().zip(discovery.input.each(&kinds, holds_traces)) {
        if are_traces? {
            found.extend(files.iter().filter(|file| !is_own_output(file)).map(|file| capture(file)));
        }
    }
    Ok(found)
}
