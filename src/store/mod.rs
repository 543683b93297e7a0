//! Where bytes come from and go to.

mod input;
mod listing;
mod output;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use input::{Input, LocalFile};
pub use listing::{Folder, Listing};
pub use output::OutputFile;

/// How to reach object storage.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct StoreOptions {}

const LOCAL_STORE: &str = "file://";

/// A file in a store. It holds no secret, so it can travel in a plan.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileRef {
    /// `file://`, or a bucket's URL.
    pub store: Arc<str>,
    /// Absolute path, or key.
    pub path: String,
    pub size: u64,
    pub modified_ns: i64,
    pub etag: Option<String>,
}

impl FileRef {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_local(&self) -> bool {
        &*self.store == LOCAL_STORE
    }
}

impl fmt::Display for FileRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_local() { f.write_str(&self.path) } else { write!(f, "{}/{}", self.store, self.path) }
    }
}
