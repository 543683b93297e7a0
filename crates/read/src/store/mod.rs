//! Where bytes come from and go to.

mod allow;
mod archive;
mod bucket;
mod cache;
mod compression;
mod input;
mod limits;
mod listing;
pub mod network;
mod open_archives;
mod options;
mod output;
mod own_output;
mod traffic;
pub mod turn;
mod url;

use std::fmt;
use std::sync::Arc;

pub use allow::{Allowed, real_path};
pub use cache::LocalFile;
pub use input::Input;
pub use listing::{Folder, Listing};
pub use options::{Addressing, StoreOptions};
pub use output::OutputFile;
pub use own_output::is_own_output;
use serde::{Deserialize, Serialize};
pub use traffic::{Meter, Traffic};
pub use url::Url;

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
    /// Without the ending that compression adds.
    pub fn name(&self) -> &str {
        compression::plain_name(self.path.rsplit('/').next().unwrap_or_default())
    }

    /// Its name says so. It can then be read only from its start.
    pub fn is_compressed(&self) -> bool {
        compression::plain_name(&self.path).len() < self.path.len()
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
