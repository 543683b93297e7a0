//! Recognises captures by what their folders hold.

use anyhow::Result;

use super::{Capture, Layout, traces};
use crate::profile::role::{FileName, FolderName, Role};
use crate::source::Discovery;
use crate::store::{FileRef, Folder};

const OUTPUT: &str = "ASCEND_PROFILER_OUTPUT";
const MSPROF_OUTPUT: &str = "mindstudio_profiler_output";

pub fn captures(discovery: &Discovery) -> Result<Vec<Capture>> {
    let listing = discovery.listing()?;
    let root = &listing.root;
    let mut found = Vec::new();
    match root.files.first() {
        Some(file) if listing.single_file => found.extend(single_file(file, discovery)?),
        _ => {
            search(root, &mut found);
            found.extend(traces::captures(discovery, !found.is_empty())?);
        }
    }
    // Whoever names a capture's output, or a file in it, means that rank, whose number is one folder up.
    if let ([capture], Some(above)) = (&mut found[..], root.path.strip_suffix(OUTPUT))
        && let Ok(above) = discovery.input.list(above, &Default::default())
    {
        let identifying = files_of(&above.root).filter(|(role, _)| matches!(role, Role::Info | Role::Metadata));
        capture.files.extend(identifying);
        if !listing.single_file {
            capture.path = above.root.path;
        }
    }
    Ok(found)
}

/// Whether the file is a profiler's by its name. Any other CSV may be the result of an earlier command.
pub fn is_input_name(name: &str) -> bool {
    Role::of_name(name).is_some_and(|role| !matches!(role, Role::OtherCsv | Role::OtherDb))
        || traces::has_trace_name(name)
}

pub fn is_written_by_profiler(folder: &Folder) -> bool {
    [OUTPUT, MSPROF_OUTPUT, "cluster_analysis_output"].contains(&folder.name())
        || [OUTPUT, MSPROF_OUTPUT].iter().any(|name| folder.folder(name).is_some())
        || FolderName::parse(folder.name()).is_some()
            && (folder.name().starts_with("PROF_") || folder.name().contains("_ascend_"))
}

/// Raw profiler data is thousands of files that no reader opens.
pub fn skips(folder: &Folder, child: &str) -> bool {
    let is_capture =
        || folder.folder(OUTPUT).is_some() || folder.files.iter().any(|file| file.name().starts_with("profiler_info"));
    let holds_raw_data = folder.name() == "host" || folder.name().starts_with("device_");
    match child {
        "FRAMEWORK" => true,
        "data" | "sqlite" => holds_raw_data && folder.path.contains("/PROF_"),
        _ => (child == "logs" || child.starts_with("PROF_")) && is_capture(),
    }
}

fn files_of(folder: &Folder) -> impl Iterator<Item = (Role, FileRef)> {
    folder.files.iter().filter_map(|file| Some((Role::of_name(file.name())?, file.clone())))
}

fn is_msprof_export(file: &FileRef) -> bool {
    ["msprof", "op_summary"].iter().any(|start| file.name().starts_with(start))
}

fn is_capture(folder: &Folder) -> bool {
    folder.folder(OUTPUT).is_some() || folder.files.iter().any(|file| Role::of_name(file.name()) == Some(Role::Info))
}

fn search(folder: &Folder, found: &mut Vec<Capture>) {
    let (summary, own): (Vec<_>, Vec<_>) = files_of(folder).partition(|(role, _)| role.is_cluster());
    let is_summary = summary.iter().any(|(role, _)| *role != Role::ClusterGroups);

    let is_msprof = folder.folder(MSPROF_OUTPUT).is_some()
        || folder.name().starts_with("PROF_") && devices(folder).next().is_some();
    if is_summary {
        let extra = own.iter().filter(|(role, _)| matches!(role, Role::Journal | Role::OtherCsv)).cloned();
        found.push(Capture::new(&folder.path, Layout::Cluster, summary.into_iter().chain(extra).collect()));
    }
    if is_capture(folder) {
        let has_data = |child: &&Folder| files_of(child).any(|(role, _)| role.is_rank_data());
        let renamed = || folder.folders.iter().find(has_data).filter(|child| !is_capture(child));
        let output = folder.folder(OUTPUT).or_else(renamed);
        // A stray `profiler_info.json` must not hide the captures beside it.
        if output.is_some() || !folder.walk().skip(1).any(is_capture) {
            return found.extend(by_rank(
                folder,
                Layout::Framework,
                output.into_iter().flat_map(files_of).chain(own).collect(),
            ));
        }
    } else if is_msprof {
        return found.extend(msprof(folder, own));
    } else if own.iter().any(|(role, _)| role.is_rank_data()) {
        let layout = if own.iter().any(|(_, file)| is_msprof_export(file)) { Layout::Msprof } else { Layout::Loose };
        found.extend(by_rank(folder, layout, own));
    }
    for child in &folder.folders {
        search(child, found);
    }
}

/// People gather the databases of all ranks in one folder. Files that name no rank then belong to none.
fn by_rank(folder: &Folder, layout: Layout, files: Vec<(Role, FileRef)>) -> Vec<Capture> {
    let rank = |(role, file): &(Role, FileRef)| {
        let names_rank = *role == Role::MainDb && !file.name().starts_with("msprof") || *role == Role::Info;
        FileName::parse(file.name())?.number.filter(|_| names_rank)
    };
    let mut ranks: Vec<_> = files.iter().filter(|(role, _)| *role == Role::MainDb).filter_map(rank).collect();
    ranks.sort_unstable();
    ranks.dedup();
    if ranks.len() < 2 {
        return vec![Capture::new(&folder.path, layout, files)];
    }
    let of_rank = |wanted| {
        files.iter().filter(move |file| file.0 == Role::Journal || rank(file) == Some(wanted)).cloned().collect()
    };
    ranks.into_iter().map(|rank| Capture::new(&folder.path, layout, of_rank(rank))).collect()
}

fn devices(folder: &Folder) -> impl Iterator<Item = (i64, &Folder)> {
    folder.folders.iter().filter_map(|child| Some((child.name().strip_prefix("device_")?.parse().ok()?, child)))
}

/// One process may drive several cards, each of them a rank.
fn msprof(folder: &Folder, mut files: Vec<(Role, FileRef)>) -> Vec<Capture> {
    files.extend([MSPROF_OUTPUT, "analyze"].into_iter().filter_map(|name| folder.folder(name)).flat_map(files_of));
    let cards: Vec<_> = devices(folder).collect();
    let is_shared = cards.len() > 1;
    let capture = |card: Option<(i64, &Folder)>| {
        // These files do not say which card a row is of.
        let is_usable = |(role, _): &&(Role, FileRef)| {
            !is_shared || !matches!(role, Role::Communication | Role::Matrix | Role::AnalysisDb | Role::Timeline)
        };
        let info = card.into_iter().flat_map(|(_, card)| files_of(card)).filter(|(role, _)| *role == Role::DeviceInfo);
        let files = files.iter().filter(is_usable).cloned().chain(info).collect();
        let device = card.filter(|_| is_shared).map(|(device, _)| device);
        Capture { device, ..Capture::new(&folder.path, Layout::Msprof, files) }
    };
    if cards.is_empty() { vec![capture(None)] } else { cards.into_iter().map(Some).map(capture).collect() }
}

fn single_file(file: &FileRef, discovery: &Discovery) -> Result<Option<Capture>> {
    let by_name = Role::of_name(file.name());
    let by_content = match by_name {
        // Reading will say what is wrong with a file that has the right name.
        Some(role) if role.is_rank_data() || role.is_cluster() => None,
        _ => super::content::role_of(&discovery.input, file).map_err(|error| error.context(file.to_string()))?,
    };
    let Some(role) = by_content.or(by_name.filter(|role| role.is_rank_data() || role.is_cluster())) else {
        return Ok(None);
    };
    if by_content == Some(Role::Timeline) {
        return Ok(Some(traces::capture(file)));
    }
    let mut files = vec![(role, file.clone())];
    if role.is_database() {
        let journal = |suffix| discovery.input.locate(&format!("{file}{suffix}")).ok();
        files.extend(
            crate::format::sqlite::JOURNAL_SUFFIXES.into_iter().filter_map(journal).map(|file| (Role::Journal, file)),
        );
    }
    let layout = match role {
        _ if role.is_cluster() => Layout::Cluster,
        _ if is_msprof_export(file) => Layout::Msprof,
        _ => Layout::Loose,
    };
    Ok(Some(Capture::new(&file.to_string(), layout, files)))
}
