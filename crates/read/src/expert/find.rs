//! Recognises placements and loads among a location's files.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use anyhow::Result;
use ascq_base::{Error, say};
use memchr::memmem;
use regex::Regex;

use super::file::{self, COUNT_KEY, LAYERS_KEY, MAP_KEY, SLOT_COUNT_KEY, Tensor};
use super::keyed;
use crate::store::{FileRef, Folder, Input};

/// A larger array is not read just to see what it is.
const MAX_UNNAMED_ARRAY_BYTES: u64 = 128 << 20;

/// What profiles and dumps hold thousands of. Opening each would slow down every command that looks for all kinds of input.
const OTHER_JSON: [&str; 8] =
    ["profiler_", "communication", "trace_view", "msprof", "dump.json", "stack.json", "construct.json", "debug.json"];

/// What people and tools call a load, and the kinds of file that they save it in.
const LOAD_WORDS: [&str; 9] =
    ["load", "workload", "count", "collect", "recorder", "distribution", "hotspot", "heat", "hotness"];
const DATA_EXTENSIONS: [&str; 12] =
    ["json", "jsonl", "csv", "tsv", "txt", "xlsx", "pt", "pth", "npy", "npz", "pkl", "safetensors"];

/// How much of a file is searched for its keys.
pub(super) const HEAD_BYTES: u64 = 64 << 10;
const SETTINGS_FILE: &str = "model_gen_config.json";

static RANK_FILE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)^(?:
        (prefill|decode)_([0-9]{1,4})\.csv
        | (expert_distribution_recorder)_[0-9.]+_([0-9]{1,4})\.pt
        | (expert_distribution_rank)([0-9]{1,4})_timestamp[0-9.]+\.csv
        | (eplb_token_collects)_([0-9]{1,4})\.json
    )$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// One placement or load.
#[derive(Debug, Clone)]
pub(super) enum Candidate {
    File(FileRef),
    /// MindIE's counts, from each rank for its own slots, with the settings beside them.
    LocalSlots {
        phase: String,
        ranks: Vec<(usize, FileRef)>,
        settings: Option<FileRef>,
    },
    /// SGLang's counts, from each rank for all slots.
    Recordings(Vec<(usize, FileRef)>),
    /// Counts from each rank for all experts.
    Counts(Vec<(usize, FileRef)>),
}

impl Candidate {
    pub fn files(&self) -> Vec<&FileRef> {
        match self {
            Candidate::File(file) => vec![file],
            Candidate::LocalSlots { ranks, .. } | Candidate::Recordings(ranks) | Candidate::Counts(ranks) => {
                ranks.iter().map(|(_, file)| file).collect()
            }
        }
    }

    /// Without the folder, so that it is the same wherever the files lie.
    pub fn name(&self) -> &str {
        self.files()[0].name()
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.files()[..] {
            [first, ref others @ ..] if !others.is_empty() => {
                say!("expert.more_ranks", first, count = others.len()).fmt(f)
            }
            ref files => files[0].fmt(f),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Found {
    pub placements: Vec<Candidate>,
    pub loads: Vec<Candidate>,
    /// Named like a load, but not recognised as one. With no other load they are read, so that none is passed over in silence.
    pub doubtful_loads: Vec<Candidate>,
}

pub(super) fn search(input: &Input, root: &Folder) -> Result<Found> {
    let folders = || root.walk().filter(|folder| folder.name() != "ASCEND_PROFILER_OUTPUT");
    let files: Vec<&FileRef> =
        folders().flat_map(|folder| &folder.files).filter(|file| worth_opening(file.name())).collect();
    let mut found = Found::default();
    for (file, roles) in files.iter().zip(input.each(&files, |file| roles(input, file))) {
        let roles = match roles {
            Err(error) if Error::ends_query(&error) => return Err(error),
            other => other.unwrap_or_else(|_| roles_by_name(file.name())),
        };
        found.placements.extend(roles.placement.then(|| Candidate::File((*file).clone())));
        found.loads.extend(roles.load.then(|| Candidate::File((*file).clone())));
    }
    for group in folders().flat_map(rank_groups) {
        found.placements.extend(matches!(group, Candidate::Recordings(_)).then(|| group.clone()));
        found.loads.push(group);
    }
    let known: HashSet<_> =
        found.placements.iter().chain(&found.loads).flat_map(Candidate::files).map(|file| &file.path).collect();
    let others = folders().flat_map(|folder| &folder.files).filter(|file| !known.contains(&file.path));
    found.doubtful_loads = others.filter(|file| may_be_load(file.name())).cloned().map(Candidate::File).collect();
    Ok(found)
}

impl Found {
    pub fn likeliest_loads(&self) -> Vec<Candidate> {
        if self.loads.is_empty() { self.doubtful_loads.clone() } else { self.loads.clone() }
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic())
}

fn may_be_load(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_data = name.rsplit_once('.').is_some_and(|(_, end)| DATA_EXTENSIONS.contains(&end));
    is_data && words(&name).any(|word| LOAD_WORDS.contains(&word.trim_end_matches('s')))
}

/// Whether a search would take `file` for a placement, a load, or the settings of one.
pub fn is_input(input: &Input, file: &FileRef) -> bool {
    let name = file.name();
    // Looking at a file must not make it count as read.
    let has_role = || {
        let roles = roles(&input.apart(), file).unwrap_or_else(|_| roles_by_name(name));
        roles.placement || roles.load
    };
    name == SETTINGS_FILE || is_rank_file(name) || worth_opening(name) && has_role()
}

pub(super) fn is_rank_file(name: &str) -> bool {
    RANK_FILE.is_match(name)
}

/// The loads that lie in `folder` as a file for each rank.
pub(super) fn rank_groups(folder: &Folder) -> Vec<Candidate> {
    let mut groups: BTreeMap<String, Vec<(usize, FileRef)>> = BTreeMap::new();
    for file in &folder.files {
        if let Some((_, [kind, rank])) = RANK_FILE.captures(file.name()).map(|found| found.extract()) {
            groups.entry(kind.to_lowercase()).or_default().push((rank.parse().unwrap_or_default(), file.clone()));
        }
    }
    let candidate = |(kind, mut ranks): (String, Vec<(usize, FileRef)>)| {
        ranks.sort_by_key(|(rank, _)| *rank);
        match kind.as_str() {
            "prefill" | "decode" => {
                Candidate::LocalSlots { phase: kind, ranks, settings: folder.file(SETTINGS_FILE).cloned() }
            }
            "expert_distribution_recorder" => Candidate::Recordings(ranks),
            _ => Candidate::Counts(ranks),
        }
    };
    groups.into_iter().map(candidate).collect()
}

fn worth_opening(name: &str) -> bool {
    let name = name.to_lowercase();
    let extension = name.rsplit('.').next().unwrap_or_default();
    match extension {
        _ if is_rank_file(&name) => false,
        "json" => !OTHER_JSON.iter().any(|start| name.starts_with(start)),
        "pt" | "pth" | "npy" => true,
        _ => false,
    }
}

#[derive(Debug, Default)]
struct Roles {
    placement: bool,
    load: bool,
}

fn roles(input: &Input, file: &FileRef) -> Result<Roles> {
    let mut head = input.head(file, HEAD_BYTES)?.to_vec();
    if head.starts_with(b"\x93NUMPY") {
        if file.size > MAX_UNNAMED_ARRAY_BYTES {
            return Ok(roles_by_name(file.name()));
        }
        return Ok(file::read(input, file)?.bare.map(|array| array_roles(&array)).unwrap_or_default());
    }
    if keyed::Format::of(&head).is_some() {
        return Ok(Roles { placement: false, load: true });
    }
    // Without zero bytes, a key in UTF-16 reads like one in UTF-8.
    head.retain(|&byte| byte != 0);
    let has = |key: &str| memmem::find(&head, key.as_bytes()).is_some();
    let recording = has(SLOT_COUNT_KEY);
    let roles = Roles {
        placement: has(MAP_KEY) || has(LAYERS_KEY) && has("device_") || recording,
        load: has(COUNT_KEY) || recording,
    };
    // An object, or a list of them such as an earlier result, perhaps after a byte-order mark.
    let has_other_keys =
        head.iter().filter(|byte| !byte.is_ascii_whitespace()).take(5).any(|&byte| byte == b'{') && has("\":");
    Ok(if roles.placement || roles.load || has_other_keys { roles } else { roles_by_name(file.name()) })
}

/// For a file with no key, or too damaged to recognise, so that it is read or reported rather than passed over.
fn roles_by_name(name: &str) -> Roles {
    let name = name.to_lowercase();
    let has = |known: &[&str]| words(&name).any(|word| known.contains(&word));
    Roles {
        placement: has(&["placement", "deployment"]) || name.contains("expert_map"),
        load: has(&["load", "recorder"]),
    }
}

/// An array has no key, so its values tell: a placement holds many different small ids, or only 0 and 1 in three dimensions.
fn array_roles(array: &Tensor) -> Roles {
    let [outer, inner, columns] = array.lengths();
    let values = || (0..outer).flat_map(|outer| (0..inner).flat_map(move |inner| array.row(outer, inner)));
    if array.shape().len() < 2 || values().any(|value| value.fract() != 0.0) {
        return Roles::default();
    }
    let placement = if array.shape().len() == 3 {
        values().all(|value| value == 0.0 || value == 1.0)
    } else {
        let ids = |layer| array.row(0, layer).filter(|&id| (0.0..columns as f64).contains(&id)).map(|id| id as usize);
        (0..inner).all(|layer| {
            10 * ids(layer).count() >= 9 * columns && 4 * ids(layer).collect::<HashSet<_>>().len() >= columns
        })
    };
    Roles { placement, load: !placement && values().all(|value| value >= 0.0) }
}
