//! Expert placements and loads of Mixture-of-Experts serving.

mod choose;
mod file;
mod find;
mod keyed;
mod load;
mod loads;
mod options;
mod placement;
mod setup;
mod tables;

use std::sync::Arc;

use anyhow::{Result, bail};
use ascq_base::{Error, say};
pub use options::ExpertOptions;

use crate::source::{Discovery, InputKind, Source};
use crate::store::{FileRef, Input};
use crate::table::Table;

impl InputKind for ExpertOptions {
    fn name(&self) -> &'static str {
        "expert"
    }

    fn tables(&self) -> Vec<&'static Table> {
        tables::TABLES.to_vec()
    }

    fn may_be_input(&self, input: &Input, file: &FileRef) -> bool {
        find::is_input(input, file)
    }

    fn named_locations(&self) -> Vec<&str> {
        self.placement.iter().chain(&self.load).chain(&self.check_load).map(String::as_str).collect()
    }

    fn has_flags(&self) -> bool {
        *self != Self::default()
    }

    fn discover(&self, discovery: &Discovery) -> Result<Arc<dyn Source>> {
        let flagged = [self.placement.is_some(), !self.load.is_empty()];
        let searched = self.searches(discovery);
        let found =
            if searched { find::search(&discovery.input, &discovery.listing()?.root)? } else { find::Found::default() };
        if flagged == [false; 2] && found.placements.is_empty() && found.loads.is_empty() {
            bail!(Error::absent(say!("expert.none", location = discovery.location)));
        }
        let chooser = choose::Chooser { input: discovery.input.clone(), diagnostics: discovery.diagnostics.clone() };
        Ok(Arc::new(setup::Setup::new(chooser, self.clone(), found)))
    }

    /// Whoever names a file and no DATA has not asked for whatever else lies under the current folder.
    fn searches(&self, discovery: &Discovery) -> bool {
        let flagged = [self.placement.is_some(), !self.load.is_empty()];
        flagged == [false; 2] || (flagged != [true; 2] && discovery.location != ".")
    }

    /// Every file under the location that a placement or a load could be read from.
    fn kept_files(&self, discovery: &Discovery) -> Result<Vec<FileRef>> {
        let found = find::search(&discovery.input, &discovery.listing()?.root)?;
        let mut files = Vec::new();
        let loads = if found.placements.is_empty() { found.loads.clone() } else { found.likeliest_loads() };
        for candidate in found.placements.iter().chain(&loads) {
            files.extend(candidate.files().into_iter().cloned());
            if let find::Candidate::LocalSlots { settings, .. } = candidate {
                files.extend(settings.clone());
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup();
        Ok(files)
    }
}
