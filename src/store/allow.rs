//! The locations that a worker may read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{FileRef, LOCAL_STORE, Url};
use crate::problem::Fatal;

#[derive(Debug, Default)]
pub struct Allowed {
    folders: Vec<PathBuf>,
    prefixes: Vec<Url>,
}

impl Allowed {
    pub fn new(locations: &[String]) -> Result<Self> {
        let mut allowed = Allowed::default();
        for location in locations {
            match Url::parse(location)? {
                Some(url) => allowed.prefixes.push(url),
                None => allowed.folders.push(real_path(location).with_context(|| format!("cannot open {location}"))?),
            }
        }
        Ok(allowed)
    }

    /// Links are followed first, so one that leads outside is refused.
    pub(super) fn check(&self, location: &str) -> Result<(), Fatal> {
        let is_inside = match Url::parse(location) {
            Ok(Some(url)) => self.prefixes.iter().any(|prefix| prefix.holds(&url)),
            Ok(None) => {
                real_path(location).is_ok_and(|path| self.folders.iter().any(|folder| path.starts_with(folder)))
            }
            Err(_) => false,
        };
        if is_inside { Ok(()) } else { Err(Fatal("it is not under a location given to the worker as --allow".into())) }
    }

    pub(super) fn check_file(&self, file: &FileRef) -> Result<(), Fatal> {
        self.check(&file.to_string())
    }
}

fn real_path(location: &str) -> std::io::Result<PathBuf> {
    Path::new(location.strip_prefix(LOCAL_STORE).unwrap_or(location)).canonicalize()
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
        for inside in [&path("run/a.csv"), "s3://data/run/a.csv", "obs://data/run/rank 0/a.csv"] {
            assert!(allowed.check(inside).is_ok(), "{inside}");
        }
        let local = ["run2/a.csv", "run/link.csv", "run/../run2/a.csv"].map(path);
        let remote = ["s3://data/run2/a.csv", "s3://other/run/a.csv", "s3://data/run/../a.csv"].map(String::from);
        for outside in local.iter().chain(&remote) {
            assert!(allowed.check(outside).is_err(), "{outside}");
        }
    }
}
