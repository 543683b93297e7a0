//! How much memory the machine and the cgroup allow, and how much the process holds.

use std::path::Path;
use std::sync::LazyLock;

fn system_figure(name: libc::c_int) -> Option<usize> {
    // SAFETY: `sysconf` takes no pointer, and gives -1 for what it does not know.
    usize::try_from(unsafe { libc::sysconf(name) }).ok()
}

fn page_bytes() -> Option<usize> {
    system_figure(libc::_SC_PAGESIZE)
}

/// The process's resident memory that no file backs. `None` where there is no `/proc`.
pub fn held_bytes() -> Option<usize> {
    let text = std::fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = text.split(' ').skip(1).map(str::parse::<usize>);
    let (resident, shared) = (pages.next()?.ok()?, pages.next()?.ok()?);
    Some(resident.saturating_sub(shared) * page_bytes()?)
}

/// The most that the machine and this process's cgroups allow.
pub static CAPACITY: LazyLock<usize> = LazyLock::new(|| {
    let machine = system_figure(libc::_SC_PHYS_PAGES).zip(page_bytes());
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
