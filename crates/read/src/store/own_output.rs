//! Remembers the outputs that were written among input, since only those may be replaced there.

use std::path::PathBuf;

use ascq_base::folders;
use sha2::{Digest, Sha256};

use super::FileRef;

/// An empty file, named after one version of `file`.
fn mark(file: &FileRef) -> Option<PathBuf> {
    let digest = Sha256::digest(format!("{:?}", (&file.path, file.size, file.modified_ns, &file.etag)));
    Some(
        folders::state()?
            .join("written")
            .join(digest[..16].iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
    )
}

pub fn is_own_output(file: &FileRef) -> bool {
    mark(file).is_some_and(|mark| mark.exists())
}

/// Where that cannot be done, the output is merely not replaced next time.
pub(super) fn remember(file: &FileRef, replaced: Option<&FileRef>) {
    let _ = replaced.and_then(mark).map(std::fs::remove_file);
    if let Some(mark) = mark(file) {
        let _ = mark.parent().map(std::fs::create_dir_all);
        let _ = std::fs::write(mark, "");
    }
}
