//! Where ascq keeps files of its own, by the XDG rules.

use std::path::PathBuf;

pub fn configuration() -> Option<PathBuf> {
    own("XDG_CONFIG_HOME", ".config")
}

pub fn cache() -> Option<PathBuf> {
    own("XDG_CACHE_HOME", ".cache")
}

pub fn state() -> Option<PathBuf> {
    own("XDG_STATE_HOME", ".local/state")
}

fn own(variable: &str, below_home: &str) -> Option<PathBuf> {
    let given = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given.or_else(|| Some(std::env::home_dir()?.join(below_home)))?.join("ascq"))
}
