//! How much memory there is, and how much the process really holds.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use datafusion::common::resources_datafusion_err;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;
use tokio::sync::Notify;

use super::{OVERHEAD, advice};

const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// Tells every running query that the process has passed its limit.
static OVER_LIMIT: Notify = Notify::const_new();
static WATCHED_LIMIT: AtomicUsize = AtomicUsize::new(0);

/// `stream`, which fails as soon as the process holds more than its limit.
pub fn watched(stream: SendableRecordBatchStream) -> SendableRecordBatchStream {
    let schema = stream.schema();
    let batches =
        futures::stream::try_unfold((stream, Box::pin(OVER_LIMIT.notified())), |(mut stream, mut over)| async {
            tokio::select! {
                biased;
                () = &mut over => Err(resources_datafusion_err!("{}", uncounted_advice())),
                batch = stream.next() => Ok(batch.transpose()?.map(|batch| (batch, (stream, over)))),
            }
        });
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}

fn uncounted_advice() -> String {
    let what = "work that cannot spill to disk (a window, a file that is read whole, or a large table to print)";
    advice(what, WATCHED_LIMIT.load(Ordering::Relaxed))
}

/// Stops the queries when the process passes its limit, and ends it if it still grows towards being killed.
pub fn watch(limit: usize) {
    WATCHED_LIMIT.store(limit, Ordering::Relaxed);
    let stop_at = limit.saturating_add(OVERHEAD);
    let exit_at = stop_at.saturating_add(stop_at / 2).min(*CAPACITY / 16 * 15).max(stop_at);
    while let Some(mut held) = held_bytes() {
        if held > stop_at {
            release_free_pages();
            held = held_bytes().unwrap_or(held);
        }
        if held > exit_at {
            crate::cli::abandon(&uncounted_advice());
        } else if held > stop_at {
            OVER_LIMIT.notify_waiters();
        }
        std::thread::sleep(WATCH_INTERVAL);
    }
}

fn release_free_pages() {
    use mimalloc as _;
    unsafe extern "C" {
        safe fn mi_collect(force: bool);
    }
    mi_collect(true);
}

/// Resident memory that no file backs. `None` where there is no `/proc`.
fn held_bytes() -> Option<usize> {
    let text = std::fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = text.split(' ').skip(1).map(str::parse::<usize>);
    let (resident, shared) = (pages.next()?.ok()?, pages.next()?.ok()?);
    Some(resident.saturating_sub(shared) * system_figure(libc::_SC_PAGESIZE)?)
}

fn system_figure(name: libc::c_int) -> Option<usize> {
    // SAFETY: `sysconf` takes no pointer, and gives -1 for what it does not know.
    usize::try_from(unsafe { libc::sysconf(name) }).ok()
}

/// The most that the machine and this process's cgroups allow.
pub static CAPACITY: LazyLock<usize> = LazyLock::new(|| {
    let machine = system_figure(libc::_SC_PHYS_PAGES).zip(system_figure(libc::_SC_PAGESIZE));
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [machine.map(|(pages, size)| pages * size), cgroup_limit(Path::new("/sys/fs/cgroup"), &groups)];
    limits.into_iter().flatten().min().unwrap_or(usize::MAX)
});

/// The lowest limit on the way up from each of `groups`, in either version of cgroups.
fn cgroup_limit(mount: &Path, groups: &str) -> Option<usize> {
    let files = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some((mount.to_owned(), group, "memory.max")),
        [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
            Some((mount.join("memory"), group, "memory.limit_in_bytes"))
        }
        _ => None,
    });
    let files = files.flat_map(|(root, group, name)| {
        Path::new(group.trim_start_matches('/')).ancestors().map(move |group| root.join(group).join(name))
    });
    files.filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_on_the_way_up_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in
            [("a/b/memory.max", "max\n"), ("a/memory.max", "700\n"), ("memory/memory.limit_in_bytes", "500")]
        {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, limit).unwrap();
        }
        assert_eq!(cgroup_limit(mount.path(), "0::/a/b\n"), Some(700));
        assert_eq!(cgroup_limit(mount.path(), "3:cpu:/a\n2:memory:/not/mounted\n"), Some(500));
        assert_eq!(cgroup_limit(mount.path(), "0::/\n"), None);
    }
}
