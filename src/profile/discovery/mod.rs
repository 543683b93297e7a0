//! From a listing to one capture for each rank. Names usually say enough, so that no file is opened.

mod capture;
mod newest;
mod numbering;
mod walk;

use anyhow::{Result, bail};

use super::role::Role;
use crate::problem::NotFound;
use crate::selection::IdSet;
use crate::source::Discovery;
pub use capture::{Capture, Layout};
pub use walk::is_input_path;

pub struct Found {
    /// By rank.
    pub captures: Vec<Capture>,
    /// The vendor's cluster summary.
    pub summary: Option<Capture>,
}

pub fn find(discovery: &Discovery) -> Result<Found> {
    let (mut summaries, captures): (Vec<_>, Vec<_>) =
        walk::captures(discovery)?.into_iter().partition(|capture| capture.layout == Layout::Cluster);
    // Any other CSV or database may be the result of an earlier run.
    let files = summaries.iter().chain(&captures).flat_map(|capture| &capture.files);
    discovery
        .input
        .protect(files.filter(|(role, _)| !matches!(role, Role::OtherCsv | Role::OtherDb)).map(|(_, file)| file));
    let captures = newest::one_for_each_rank(numbering::number(captures, discovery)?, discovery)?;
    if summaries.len() > 1 {
        let folders = summaries.iter().map(|summary| summary.path.as_str());
        if captures.is_empty() {
            return Err(newest::several_jobs(discovery, folders));
        }
        discovery
            .diagnostics
            .note(format!("several cluster summaries were found, so none is used: {}", newest::some_of(folders)));
        summaries.clear();
    }
    let found = Found { captures, summary: summaries.pop() };
    check_parsed(&found, discovery)?;
    Ok(found)
}

fn check_parsed(found: &Found, discovery: &Discovery) -> Result<()> {
    const REMEDY: &str =
        "run the profiler's parse step there (torch_npu.profiler.profiler.analyse, or msprof --export=on)";
    let location = &discovery.location;
    let unparsed: Vec<_> = found.captures.iter().filter(|capture| !capture.is_parsed()).collect();
    let has_other_data = |capture: &Capture| capture.has(Role::OtherCsv) || capture.has(Role::OtherDb);
    if found.summary.is_none() && found.captures.is_empty() {
        bail!(NotFound(format!(
            "no profile under {location}: looked for ASCEND_PROFILER_OUTPUT or profiler_info_N.json (PyTorch, MindSpore), \
             PROF_* (msprof), cluster_analysis_output, and files such as step_trace_time.csv, kernel_details.csv, \
             op_statistic.csv and ascend_pytorch_profiler_N.db{}",
            discovery.listing()?.archive_hint()
        )));
    } else if found.summary.is_none()
        && unparsed.len() == found.captures.len()
        && !found.captures.iter().any(has_other_data)
    {
        bail!(NotFound(format!(
            "no profile under {location} has been parsed: the output of every capture is empty; {REMEDY}"
        )));
    } else if let Some(first) = unparsed.first() {
        let ranks: IdSet = unparsed.iter().filter_map(|capture| capture.rank).collect();
        let whose =
            if unparsed.len() == 1 { format!("rank {ranks} ({})", first.path) } else { format!("ranks {ranks}") };
        discovery.diagnostics.note(format!("the profiler's output is empty on {whose}; {REMEDY}"));
    }
    Ok(())
}
