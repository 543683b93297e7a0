//! The files of one rank's capture, or of a cluster summary.

use crate::profile::role::{FileName, FolderName, Role};
use crate::store::FileRef;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Written by PyTorch or MindSpore.
    Framework,
    Msprof,
    /// Profile files outside any capture's folder.
    Loose,
    /// One file of PyTorch's own profiler.
    Kineto,
    Cluster,
}

#[derive(Debug, Clone)]
pub struct Capture {
    pub path: String,
    pub layout: Layout,
    pub rank: Option<i64>,
    /// Set only where the files hold several cards.
    pub device: Option<i64>,
    /// By role; the slices of one CSV are in order.
    pub files: Vec<(Role, FileRef)>,
}

impl Capture {
    /// Of files that were exported more than once, only the newest is kept.
    pub fn new(path: &str, layout: Layout, files: Vec<(Role, FileRef)>) -> Self {
        let describe = |(role, file): (Role, FileRef)| {
            let name = FileName::parse(file.name());
            let (kind, slice, number) = name.map_or_else(Default::default, |name| (name.kind, name.slice, name.number));
            let kind = if matches!(role, Role::Journal | Role::DeviceInfo) { file.path.clone() } else { kind };
            ((role, kind, slice), std::cmp::Reverse(number), file)
        };
        let mut files: Vec<_> = files.into_iter().map(describe).collect();
        files.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        // A role's first kind stands for it: kernel_details.csv and op_summary.csv hold the same kernels.
        files.dedup_by(|(later, ..), (kept, ..)| {
            let is_rival = later.0 == kept.0 && later.0.is_rank_data() && (later.1 != kept.1 || kept.2.is_none());
            later == kept || is_rival
        });
        let files = files.into_iter().map(|((role, ..), _, file)| (role, file)).collect();
        Capture { path: path.to_owned(), layout, rank: None, device: None, files }
    }

    pub fn files(&self, role: Role) -> impl Iterator<Item = &FileRef> {
        self.files.iter().filter(move |(other, _)| *other == role).map(|(_, file)| file)
    }

    pub fn file(&self, role: Role) -> Option<&FileRef> {
        self.files(role).next()
    }

    pub fn has(&self, role: Role) -> bool {
        self.file(role).is_some()
    }

    pub fn journals(&self) -> Vec<FileRef> {
        self.files(Role::Journal).cloned().collect()
    }

    pub fn is_parsed(&self) -> bool {
        self.files.iter().any(|(role, _)| role.is_rank_data())
    }

    pub fn has_text(&self) -> bool {
        self.files.iter().any(|(role, _)| role.is_rank_data() && !role.is_database() && *role != Role::Timeline)
    }

    /// `None` unless it has both a timeline and summaries.
    pub fn without_timeline(&self) -> Option<Capture> {
        let files = || self.files.iter().filter(|(role, _)| *role != Role::Timeline).cloned().collect();
        (self.has(Role::Timeline) && self.has_summaries()).then(|| Capture { files: files(), ..self.clone() })
    }

    /// It has more than a timeline.
    pub fn has_summaries(&self) -> bool {
        self.files.iter().any(|(role, _)| role.is_rank_data() && *role != Role::Timeline)
    }

    /// The folder that holds the capture, and its own name.
    pub fn parent_and_name(&self) -> (&str, &str) {
        self.path.rsplit_once('/').unwrap_or(("", &self.path))
    }

    pub fn folder_name(&self) -> Option<FolderName> {
        FolderName::parse(self.parent_and_name().1)
    }
}
