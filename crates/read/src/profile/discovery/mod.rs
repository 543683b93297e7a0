//! From a listing to one capture for each rank. Names usually say enough, so that no file is opened.

mod content;
mod jobs;
mod newest;
mod numbering;
mod traces;
mod walk;

use anyhow::{Result, bail, ensure};
use ascq_base::selection::IdSet;
use ascq_base::{Error, say};
use jobs::Candidate;
pub use walk::{is_input_name, is_written_by_profiler, skips};

use super::files::reader::Reader;
use super::role::Role;
use crate::profile::capture::{Capture, Layout};
use crate::source::Discovery;

pub struct Found {
    /// By rank.
    pub captures: Vec<Capture>,
    /// The vendor's cluster summary.
    pub summary: Option<Capture>,
}

/// `job` is a number in the list of jobs, or else part of the path of the captures that are meant.
pub fn find(discovery: &Discovery, job: Option<&str>) -> Result<Found> {
    let (mut summaries, mut captures): (Vec<_>, Vec<_>) =
        walk::captures(discovery)?.into_iter().partition(|capture| capture.layout == Layout::Cluster);
    // Any other CSV or database may be the result of an earlier run.
    let files = summaries.iter().chain(&captures).flat_map(|capture| &capture.files);
    discovery
        .input
        .protect(files.filter(|(role, _)| !matches!(role, Role::OtherCsv | Role::OtherDb)).map(|(_, file)| file));
    let number = job.and_then(|job| job.parse().ok());
    if let Some(part) = job.filter(|_| number.is_none()) {
        let root = discovery.listing()?.root.path.len();
        let is_meant = |capture: &Capture| capture.path.get(root..).is_some_and(|below| below.contains(part));
        captures.retain(is_meant);
        summaries.retain(is_meant);
        ensure!(
            !(captures.is_empty() && summaries.is_empty()),
            say!("profile.no_such_job", location = discovery.location, part)
        );
    }
    // Damage that is met here is reported by the tables that the file fills.
    let reader = Reader { input: discovery.input.clone(), diagnostics: discovery.diagnostics.apart() };
    if captures.is_empty() && summaries.len() > 1 {
        let alone = summaries.into_iter().map(|summary| Candidate { captures: vec![summary], notes: Vec::new() });
        summaries = jobs::pick(alone.collect(), number, discovery)?;
    } else {
        captures = jobs::pick(jobs::find(numbering::number(captures, discovery)?, &reader)?, number, discovery)?;
    }
    newest::warn_if_days_apart(&captures, discovery);
    if summaries.len() > 1 {
        let (first, count) = (&summaries[0].path, summaries.len() - 1);
        discovery.diagnostics.note(say!("profile.several_summaries", folders = say!("list.and_more", first, count)));
        summaries.clear();
    }
    let found = Found { captures, summary: summaries.pop() };
    check_parsed(&found, discovery)?;
    Ok(found)
}

fn check_parsed(found: &Found, discovery: &Discovery) -> Result<()> {
    let remedy = say!("profile.parse_remedy");
    let location = &discovery.location;
    let unparsed: Vec<_> = found.captures.iter().filter(|capture| !capture.is_parsed()).collect();
    let has_other_data = |capture: &Capture| capture.has(Role::OtherCsv) || capture.has(Role::OtherDb);
    if found.summary.is_none() && found.captures.is_empty() {
        bail!(Error::absent(say!("profile.none", location, hint = discovery.listing()?.archive_hint())));
    } else if found.summary.is_none()
        && unparsed.len() == found.captures.len()
        && !found.captures.iter().any(has_other_data)
    {
        bail!(Error::absent(say!("profile.none_parsed", location, remedy)));
    } else if let Some(first) = unparsed.first() {
        let ranks: IdSet = unparsed.iter().filter_map(|capture| capture.rank).collect();
        let whose =
            if unparsed.len() == 1 { format!("rank {ranks} ({})", first.path) } else { format!("ranks {ranks}") };
        discovery.diagnostics.note(say!("profile.unparsed", whose, remedy));
    }
    Ok(())
}
