//! Expert placements and loads of Mixture-of-Experts serving.

mod choose;
mod file;
mod find;
mod load;
mod options;
mod placement;
mod setup;
mod tables;

use std::sync::Arc;

use anyhow::{Result, bail};

pub use find::is_input;
pub use options::ExpertOptions;
pub use tables::TABLES;

use crate::problem::NotFound;
use crate::source::{Discovery, Source};
use crate::store::FileRef;

/// Finds this domain's input. With none, the error holds a [`NotFound`] that says what was looked for.
pub fn discover(discovery: &Discovery) -> Result<Arc<dyn Source>> {
    let options = &discovery.options.expert;
    let flagged = [&options.placement, &options.load].map(Option::is_some);
    let searched = searches_the_location(discovery);
    let found =
        if searched { find::search(&discovery.input, &discovery.listing()?.root)? } else { find::Found::default() };
    if flagged == [false; 2] && found.placements.is_empty() && found.loads.is_empty() {
        bail!(NotFound(format!(
            "no expert placement or load under {}: looked for SGLang, vllm-ascend and MindIE files (JSON, .pt, .npy, CSV); \
             name them with --placement and --load",
            discovery.location
        )));
    }
    let chooser = choose::Chooser { input: discovery.input.clone(), diagnostics: discovery.diagnostics.clone() };
    Ok(Arc::new(setup::Setup::new(chooser, options.clone(), found)))
}

/// Whoever names a file and no DATA has not asked for whatever else lies under the current folder.
pub fn searches_the_location(discovery: &Discovery) -> bool {
    let options = &discovery.options.expert;
    let flagged = [&options.placement, &options.load].map(Option::is_some);
    flagged == [false; 2] || (flagged != [true; 2] && discovery.location != ".")
}

/// Every file under the location that a placement or a load could be read from.
pub fn files(discovery: &Discovery) -> Result<Vec<FileRef>> {
    let found = find::search(&discovery.input, &discovery.listing()?.root)?;
    let mut files = Vec::new();
    for candidate in found.placements.iter().chain(&found.loads) {
        files.extend(candidate.files().into_iter().cloned());
        if let find::Candidate::LocalSlots { settings, .. } = candidate {
            files.extend(settings.clone());
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup();
    Ok(files)
}
