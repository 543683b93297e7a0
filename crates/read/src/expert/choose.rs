//! Reads the one placement and the one load that the flags or the location give. It never picks among different ones.

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Diagnostics, Error, say};

use super::file::limits::check_shape;
use super::file::{self, COUNT_KEY, Content, LAYERS_KEY, MAP_KEY};
use super::find::{self, Candidate};
use super::keyed;
use super::load::{self, Counts, Load};
use super::placement::Placement;
use crate::format::read_json;
use crate::store::{FileRef, Input};

/// More files than this are not opened to see whether they all hold the same.
const MAX_COMPARED: usize = 8;

pub(super) struct Chosen<T> {
    pub from: Candidate,
    pub value: T,
}

#[derive(Clone)]
pub(super) struct Chooser {
    pub input: Input,
    pub diagnostics: Diagnostics,
}

impl Chooser {
    /// What a flag's value stands for: a file, all ranks' files beside one rank's, or what a folder holds.
    pub fn named(&self, location: &str, of_kind: fn(find::Found) -> Vec<Candidate>) -> Result<Vec<Candidate>> {
        let Ok(file) = self.input.locate(location) else {
            let candidates = of_kind(find::search(&self.input, &self.input.list(location, &self.diagnostics)?.root)?);
            ensure!(!candidates.is_empty(), say!("expert.holds_none", location));
            return Ok(candidates);
        };
        if find::is_rank_file(file.name()) {
            let folder =
                self.input.list(location.rsplit_once('/').map_or(".", |(folder, _)| folder), &self.diagnostics)?.root;
            let holds_it = |group: &Candidate| group.files().iter().any(|member| member.name() == file.name());
            if let Some(group) = find::rank_groups(&folder).into_iter().find(holds_it) {
                return Ok(vec![group]);
            }
        }
        Ok(vec![Candidate::File(file)])
    }

    pub fn placement(&self, candidates: &[Candidate]) -> Result<Option<Chosen<Placement>>> {
        only_one("placement", candidates, |candidate| {
            let file = candidate.files()[0];
            ensure!(
                !matches!(candidate, Candidate::LocalSlots { .. } | Candidate::Counts(_)),
                say!("expert.file_is_load", file)
            );
            self.read(file, |content| match Placement::from_content(content)? {
                Some(placement) => Ok(placement),
                None if content.counts.is_some() => {
                    bail!(say!("expert.is_load", count_key = COUNT_KEY))
                }
                None => bail!(say!("expert.no_placement", map_key = MAP_KEY, layers_key = LAYERS_KEY)),
            })
        })
    }

    pub fn load(&self, candidates: &[Candidate]) -> Result<Option<Chosen<Load>>> {
        only_one("load", candidates, |candidate| match candidate {
            Candidate::File(file) => self.one_load(file),
            Candidate::LocalSlots { ranks, settings, .. } => self.local_slots(ranks, settings.as_ref()),
            Candidate::Recordings(ranks) | Candidate::Counts(ranks) => self.recordings(ranks),
        })
    }

    fn read<T>(&self, file: &FileRef, interpret: impl FnOnce(&Content) -> Result<T>) -> Result<T> {
        let content = self.unless_damaged(file, file::read(&self.input, file))?;
        content.notes.iter().for_each(|note| self.diagnostics.note(format_args!("{file}: {note}")));
        interpret(&content).with_context(|| file.to_string())
    }

    fn unless_damaged<T>(&self, file: &FileRef, read: Result<T>) -> Result<T> {
        read.map_err(|error| match Error::ends_query(&error) {
            true => error.context(file.to_string()),
            false => {
                self.diagnostics.unreadable(None, file, None, error);
                Unreadable.into()
            }
        })
    }

    fn one_load(&self, file: &FileRef) -> Result<Load> {
        if let Some(format) = keyed::Format::of(&self.unless_damaged(file, self.input.head(file, find::HEAD_BYTES))?) {
            return self.unless_damaged(file, format.read(&self.input, file)).map(Load::Keyed);
        }
        self.read(file, |content| match Load::from_content(content)? {
            Some(load) => Ok(load),
            None if content.map.is_some() || content.devices.is_some() => bail!(say!("expert.is_placement")),
            None => bail!(say!("expert.no_load", count_key = COUNT_KEY)),
        })
    }

    /// Each rank counts the tokens that it sent, so the load is their sum.
    fn recordings(&self, ranks: &[(usize, FileRef)]) -> Result<Load> {
        check_ranks(ranks)?;
        let mut total = self.one_load(&ranks[0].1)?;
        for (_, file) in &ranks[1..] {
            match (&mut total, self.one_load(file)?) {
                (Load::Slots { counts, placement }, Load::Slots { counts: more, placement: same })
                    if *placement == same =>
                {
                    load::add(counts, &more).with_context(|| file.to_string())?;
                }
                (Load::Keyed(counts), Load::Keyed(more)) => {
                    keyed::merge(counts, &more).with_context(|| file.to_string())?
                }
                _ => bail!(say!("expert.other_placement", file, other = ranks[0].1)),
            }
        }
        Ok(total)
    }

    fn local_slots(&self, ranks: &[(usize, FileRef)], settings: Option<&FileRef>) -> Result<Load> {
        check_ranks(ranks)?;
        let layers =
            settings.map(|file| self.moe_layers(file).with_context(|| file.to_string())).transpose()?.flatten();
        let last_interval = |content: &Content| {
            let table = content.bare.as_ref().with_context(|| say!("expert.not_counts"))?;
            let rows = table.lengths()[1];
            let kept = layers.map_or(rows, |layers| layers.min(rows));
            if kept < rows {
                self.diagnostics.note(say!("expert.extra_rows", kept));
            }
            load::sum_steps(&table.last_rows(kept))
        };
        let tables = self.input.each(ranks, |(_, file)| self.read(file, last_interval));
        let tables: Vec<Counts> = tables.into_iter().collect::<Result<_>>()?;
        let shape = |table: &Counts| say!("expert.shape", layers = table.len(), slots = table[0].len());
        for (table, (_, file)) in tables.iter().zip(ranks) {
            ensure!(
                shape(table) == shape(&tables[0]),
                say!("expert.shapes_differ", file, shape = shape(table), first = shape(&tables[0]))
            );
        }
        check_shape(tables[0].len(), tables[0][0].len() * tables.len())?;
        let layer = |layer: usize| tables.iter().flat_map(|table| table[layer].iter().copied()).collect();
        Ok(Load::LocalSlots { counts: (0..tables[0].len()).map(layer).collect(), ranks: ranks.len() })
    }

    fn moe_layers(&self, settings: &FileRef) -> Result<Option<usize>> {
        let mut layers = None;
        read_json(&self.input, settings, |json| {
            json.object(
                |json, key| {
                    if key == "num_moe_layers" { json.integer().map(|value| layers = value) } else { json.skip() }
                },
            )
        })?;
        Ok(layers.and_then(|layers| usize::try_from(layers).ok()).filter(|&layers| layers > 0))
    }
}

fn check_ranks(ranks: &[(usize, FileRef)]) -> Result<()> {
    for (expected, (rank, file)) in ranks.iter().enumerate() {
        ensure!(*rank <= expected, say!("expert.rank_missing", file, rank, expected));
        ensure!(*rank == expected, say!("expert.rank_twice", file, other = ranks[expected - 1].1, rank));
    }
    Ok(())
}

/// Copies of the same numbers, even in different formats, count as one. Damaged files are left out.
fn only_one<T: PartialEq>(
    flag: &str,
    candidates: &[Candidate],
    read: impl Fn(&Candidate) -> Result<T>,
) -> Result<Option<Chosen<T>>> {
    let ambiguous = || {
        let shown: String =
            candidates.iter().take(2 * MAX_COMPARED).map(|candidate| format!("\n  {candidate}")).collect();
        say!("expert.several", count = candidates.len(), flag, shown)
    };
    ensure!(candidates.len() <= MAX_COMPARED, "{}", ambiguous());
    let mut chosen = None;
    for candidate in candidates {
        match (read(candidate), &chosen) {
            (Err(error), _) if error.is::<Unreadable>() => {}
            (value, None) => chosen = Some(Chosen { from: candidate.clone(), value: value? }),
            (value, Some(first)) => ensure!(value? == first.value, ambiguous()),
        }
    }
    Ok(chosen)
}

/// A file is damaged, and that has been reported.
#[derive(Debug)]
struct Unreadable;

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("unreadable")
    }
}

impl std::error::Error for Unreadable {}
