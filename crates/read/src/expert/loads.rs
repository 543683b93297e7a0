//! The loads of a setup, each fitted to the placement and to the others.

use anyhow::{Context, Result, anyhow, bail, ensure};
use ascq_base::say;

use super::choose::Chosen;
use super::find::Candidate;
use super::load::{self, Counts, Load};
use super::options::EVEN;
use super::placement::Placement;
use super::setup::{Setup, agree};

pub(super) struct LoadFile {
    /// Differs from every other load's.
    pub name: String,
    /// From `--check-load`.
    pub is_check: bool,
    /// `None` if it is damaged.
    pub chosen: Option<Chosen<Load>>,
}

impl Setup {
    pub fn load_files(&self) -> Result<&[LoadFile]> {
        let choose = || {
            let (loads, checks) = (&self.options.load, &self.options.check_load);
            let mut files = Vec::new();
            if loads.is_empty() {
                let found = self.load_among(&self.found.likeliest_loads(), false);
                let found = found.map_err(|error| match self.found.loads.is_empty() {
                    true => anyhow!(say!("expert.load_not_understood", error, even = EVEN)),
                    false => error,
                })?;
                files.extend(found.map(|file| LoadFile { chosen: self.announce("load", file.chosen), ..file }));
            }
            let is_even = loads.iter().any(|location| location == EVEN);
            ensure!(!is_even || loads.len() == 1, say!("expert.even_among_others", even = EVEN));
            for (locations, is_check) in [(if is_even { &[][..] } else { loads }, false), (checks, true)] {
                for location in locations {
                    let flag = if is_check { "--check-load" } else { "--load" };
                    let candidates = self.chooser.named(location, |found| found.likeliest_loads()).context(flag)?;
                    if let Some(mut file) = self.load_among(&candidates, is_check)? {
                        if files.iter().any(|other| other.name == file.name) {
                            file.name = format!("{} ({})", file.name, files.len() + 1);
                        }
                        files.push(file);
                    }
                }
            }
            Ok(files)
        };
        self.load_files.get_or_try_init(choose).map(Vec::as_slice)
    }

    fn load_among(&self, candidates: &[Candidate], is_check: bool) -> Result<Option<LoadFile>> {
        let candidates = self.of_same_phase(candidates);
        let chosen = self.chooser.load(&candidates)?;
        let name = chosen.as_ref().map(|chosen| &chosen.from).or(candidates.first()).map(|from| from.name().to_owned());
        Ok(name.map(|name| LoadFile { name, is_check, chosen }))
    }

    /// MindIE names a deployment and the counts recorded under it after the phase, so that settles a choice between phases.
    fn of_same_phase(&self, loads: &[Candidate]) -> Vec<Candidate> {
        let name = self.placement_file().ok().flatten().map_or("", |placement| placement.from.name());
        let wanted = name.strip_suffix("_global_deployment.json").filter(|_| loads.len() > 1);
        let fits = |load: &&Candidate| match (load, wanted) {
            (Candidate::LocalSlots { phase, .. }, Some(wanted @ ("prefill" | "decode"))) => phase == wanted,
            _ => true,
        };
        let fitting: Vec<_> = loads.iter().filter(fits).cloned().collect();
        if fitting.is_empty() { loads.to_vec() } else { fitting }
    }

    /// The tokens of each expert under each load, all in the layers of the placement.
    /// With a `--load` damaged there are none, as the others would pass for all.
    pub fn each_load(&self) -> Result<Vec<(&LoadFile, Counts)>> {
        let files = self.load_files()?;
        if files.iter().all(|file| file.chosen.is_none())
            || files.iter().any(|file| file.chosen.is_none() && !file.is_check)
        {
            return Ok(Vec::new());
        }
        let (placement, recorded_under) = (self.placement()?, self.placement_file()?.map(|chosen| &chosen.value));
        let misfit = |load: &Chosen<Load>, error| anyhow!(say!("expert.no_fit", from = load.from, error, even = EVEN));
        let mut all = Vec::new();
        for (file, load) in files.iter().filter_map(|file| Some((file, file.chosen.as_ref()?))) {
            let counts = self.check_all_ranks(load, placement.as_ref());
            let counts = counts.and_then(|()| load.value.by_expert(recorded_under, self.options.experts));
            all.push((file, load, counts.map_err(|error| misfit(load, error))?));
        }
        let most = |size: fn(&Counts) -> usize| all.iter().map(|(.., counts)| size(counts)).max().unwrap_or(0);
        let layers = placement.as_ref().map_or(most(Vec::len), |placement| placement.layers.len());
        let experts =
            placement.as_ref().and_then(|placement| placement.experts).unwrap_or(most(|counts| counts[0].len()));
        let is_keyed = |load: &Chosen<Load>| matches!(load.value, Load::Keyed(_));
        if recorded_under.is_none() && self.options.experts.is_none() && all.iter().all(|(_, load, _)| is_keyed(load)) {
            self.note(say!("expert.experts_from_ids", experts));
        }
        let fit = |(file, load, mut counts): (_, &Chosen<Load>, Counts)| {
            let lined_up = load::line_up(&mut counts, layers).map_err(|error| misfit(load, error))?;
            lined_up.into_iter().for_each(|note| self.note(note));
            if is_keyed(load) {
                counts.iter_mut().for_each(|row| row.resize(experts.max(row.len()), 0.0));
            }
            let counted = counts[0].len();
            ensure!(
                counted == experts,
                misfit(load, anyhow!(say!("expert.experts_differ", counted, placed = experts)))
            );
            agree("--experts", self.options.experts, &load.from, counted, "experts")?;
            Ok((file, counts))
        };
        all.into_iter().map(fit).collect()
    }

    /// The sum of the loads that are not just checks.
    pub fn tokens(&self) -> Result<Option<Counts>> {
        sum(self.each_load()?.into_iter().filter(|(file, _)| !file.is_check).map(|(_, counts)| counts))
    }

    /// Likewise by slot, if all were recorded so.
    pub fn slot_tokens(&self) -> Result<Option<Counts>> {
        let by_slot = |file: &LoadFile| match &file.chosen.as_ref()?.value {
            Load::LocalSlots { counts, .. } | Load::Slots { counts, .. } => Some(counts.clone()),
            Load::Experts(_) | Load::Keyed(_) => None,
        };
        let all: Option<Vec<_>> = self.load_files()?.iter().filter(|file| !file.is_check).map(by_slot).collect();
        sum(all.into_iter().flatten())
    }

    /// A load that lacks its last ranks has no gap to give it away.
    fn check_all_ranks(
        &self,
        Chosen { from, value: load }: &Chosen<Load>,
        placement: Option<&Placement>,
    ) -> Result<()> {
        let gpus = placement.and_then(Placement::devices).or(self.options.gpus);
        match (load, gpus) {
            (Load::LocalSlots { counts, ranks }, Some(gpus)) if *ranks != gpus => {
                let wanted = placement.map(|placement| say!("expert.with_slots", slots = placement.layers[0].len()));
                bail!(say!(
                    "expert.ranks_differ",
                    ranks,
                    slots = counts[0].len(),
                    gpus,
                    wanted = wanted.unwrap_or_default()
                ))
            }
            (Load::LocalSlots { .. }, _) if self.placement_file()?.is_none() => {
                self.note(say!("expert.slots_as_experts"));
            }
            (_, Some(gpus)) if matches!(load, Load::Slots { .. }) || matches!(from, Candidate::Counts(_)) => {
                let ranks = from.files().len();
                if ranks != gpus {
                    self.note(say!("expert.recordings_differ", ranks, gpus));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn sum(mut all: impl Iterator<Item = Counts>) -> Result<Option<Counts>> {
    let Some(mut total) = all.next() else { return Ok(None) };
    all.try_for_each(|more| load::add(&mut total, &more))?;
    Ok(Some(total))
}
