//! How much is read from buckets at once. Every connection and every open database costs a file descriptor.

use std::sync::LazyLock;

/// The most bytes in one request.
pub const RANGE_BYTES: u64 = 4 << 20;

/// The most bytes that all threads together fetch for the files they are working on.
pub const ROOM_BYTES: u64 = 256 << 20;

/// The most ranges that all streams together hold before they are needed.
pub const RANGES_AHEAD: usize = 16;

static OPEN_FILES: LazyLock<usize> =
    LazyLock::new(|| rlimit::Resource::NOFILE.get_soft().map_or(256, |limit| limit as usize));

/// The most requests in flight.
pub fn requests() -> usize {
    (*OPEN_FILES / 8 * 3).clamp(4, 256)
}

/// The most threads that read for one scan, in a process that may use `memory` bytes. Each has buffers of its own.
pub fn readers(memory: u64) -> usize {
    const BYTES_PER_READER: u64 = 16 << 20;
    requests().min((memory / BYTES_PER_READER) as usize)
}

/// The most threads that have a bucket's databases open.
pub fn databases() -> usize {
    (*OPEN_FILES / 32).clamp(1, 128)
}
