//! The locations that a worker or an agent may read.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use ascq_base::{Error, say};

use super::{FileRef, LOCAL_STORE, Url};

#[derive(Debug, Default)]
pub struct Allowed {
    folders: Vec<PathBuf>,
    prefixes: Vec<Url>,
    roots: Vec<String>,
}

impl Allowed {
    pub fn new(locations: &[String]) -> Result<Self> {
        let mut allowed = Allowed::default();
        for location in locations {
            match Url::parse(location)? {
                Some(url) => {
                    allowed.roots.push(url.to_string());
                    allowed.prefixes.push(url);
                }
                None => {
                    let path =
                        local_path(location).canonicalize().with_context(|| say!("file.cannot_open", location))?;
                    allowed.roots.push(path.display().to_string());
                    allowed.folders.push(path);
                }
            }
        }
        Ok(allowed)
    }

    /// The locations in their given order, as absolute paths and URLs.
    pub fn roots(&self) -> &[String] {
        &self.roots
    }

    /// Links are followed first, so one that leads outside is refused. The answer does not tell whether a path outside exists.
    pub fn holds(&self, location: &str) -> bool {
        match Url::parse(location) {
            Ok(Some(url)) => self.prefixes.iter().any(|prefix| prefix.holds(&url)),
            Ok(None) => {
                real_path(location).is_some_and(|path| self.folders.iter().any(|folder| path.starts_with(folder)))
            }
            Err(_) => false,
        }
    }

    pub(super) fn check(&self, location: &str) -> Result<(), Error> {
        if self.holds(location) { Ok(()) } else { Err(Error::store(say!("file.not_allowed"))) }
    }

    pub(super) fn check_file(&self, file: &FileRef) -> Result<(), Error> {
        self.check(&file.to_string())
    }
}

fn local_path(location: &str) -> &Path {
    Path::new(location.strip_prefix(LOCAL_STORE).unwrap_or(location))
}

/// A local path with every link followed, as far as it exists. The rest may be new, or inside an archive.
pub fn real_path(location: &str) -> Option<PathBuf> {
    let path = std::path::absolute(local_path(location)).ok()?;
    let (existing, real) = path.ancestors().find_map(|ancestor| Some((ancestor, ancestor.canonicalize().ok()?)))?;
    let rest = path.strip_prefix(existing).ok()?.components();
    rest.clone().all(|step| matches!(step, Component::Normal(_))).then(|| real.components().chain(rest).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_lies_below_is_allowed() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| format!("{}/{name}", top.path().display());
        for folder in ["run", "run2"] {
            std::fs::create_dir(path(folder)).unwrap();
            std::fs::write(path(&format!("{folder}/a.csv")), "").unwrap();
        }
        std::os::unix::fs::symlink(path("run2/a.csv"), path("run/link.csv")).unwrap();
        let allowed = Allowed::new(&[path("run"), "s3://data/run/".into()]).unwrap();
        for inside in
            [&path("run/a.csv"), &path("run/job.zip/a.csv"), "s3://data/run/a.csv", "obs://data/run/rank 0/a.csv"]
        {
            assert!(allowed.check(inside).is_ok(), "{inside}");
        }
        let local = ["run2/a.csv", "run/link.csv", "run/../run2/a.csv", "run/new/../../run2/a.csv", "absent"].map(path);
        let remote = ["s3://data/run2/a.csv", "s3://other/run/a.csv", "s3://data/run/../a.csv"].map(String::from);
        for outside in local.iter().chain(&remote) {
            assert!(allowed.check(outside).is_err(), "{outside}");
        }
    }
}
