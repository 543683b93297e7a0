//! Signals: they end the program after it has tidied up, or stop the shell's query.

use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};

use ascq_base::cleanup::tidy_up;
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};

static CTRL_C_CANCELS: AtomicBool = AtomicBool::new(false);
static CTRL_C_PRESSED: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C, a plain `kill` and a lost terminal remove temporary files before they end the process.
pub fn take_over() {
    // SAFETY: no handler is installed. A write past `ulimit -f` then fails like one to a full disk.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    // Without this thread, signals simply keep their usual effect.
    let _ = std::thread::Builder::new().name("signals".into()).spawn(listen);
}

/// This program, with the arguments that it was started with.
pub fn same_command() -> std::io::Result<std::process::Command> {
    // That link still leads to the program after an upgrade has replaced its file.
    let running = std::path::Path::new("/proc/self/exe");
    let mut command =
        std::process::Command::new(if running.exists() { running.to_owned() } else { std::env::current_exe()? });
    let mut words = std::env::args_os();
    // Where the program is Python, its first word tells it which environment it is in.
    command.arg0(words.next().unwrap_or_default()).args(words);
    Ok(command)
}

/// From now on, Ctrl-C only makes [`take_ctrl_c`] true.
pub fn let_ctrl_c_cancel() {
    CTRL_C_CANCELS.store(true, Ordering::Relaxed);
}

/// Whether Ctrl-C was pressed since the last call.
pub fn take_ctrl_c() -> bool {
    CTRL_C_PRESSED.swap(false, Ordering::Relaxed)
}

fn listen() -> std::io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let mut listeners = Vec::new();
        for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let was_ignored = is_ignored(number);
            let mut arrivals = signal(SignalKind::from_raw(number))?;
            let listener = async move {
                while arrivals.recv().await.is_some() {
                    receive(number, was_ignored);
                }
            };
            listeners.push(listener.boxed());
        }
        futures::future::join_all(listeners).await;
        Ok(())
    })
}

/// As under `nohup`.
fn is_ignored(number: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

fn receive(number: libc::c_int, was_ignored: bool) {
    if number == libc::SIGINT && CTRL_C_CANCELS.load(Ordering::Relaxed) {
        return CTRL_C_PRESSED.store(true, Ordering::Relaxed);
    } else if was_ignored {
        return;
    }
    tidy_up();
    // SAFETY: this restores the default action. Dying of the signal is what tells a calling script to stop too.
    unsafe {
        libc::signal(number, libc::SIG_DFL);
        libc::raise(number);
    }
    // The first process of a container is immune to that.
    std::process::exit(128 + number);
}
