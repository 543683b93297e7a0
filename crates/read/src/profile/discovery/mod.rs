//! From a listing to one capture for each rank. Names usually say enough, so that no file is opened.

mod content;
mod newest;
mod numbering;
mod walk;

use anyhow::{Result, bail};
use ascq_base::selection::IdSet;
use ascq_base::{Error, say};
pub use walk::{is_input_path, skips};

use super::role::Role;
use crate::profile::capture::{Capture, Layout};
use crate::source::Discovery;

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
        discovery.diagnostics.note(say!("profile.several_summaries", folders = newest::some_of(folders)));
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
