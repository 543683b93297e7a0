//! Hundreds of threads may wait for a bucket, but few may compute or hold much of it.
//!
//! A thread takes a turn for each file. It gives up its core whenever it waits, and takes room before it fetches.

use std::cell::RefCell;
use std::sync::Arc;

use futures::executor::block_on;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::limits::ROOM_BYTES;

static ROOM: Semaphore = Semaphore::const_new(ROOM_BYTES as usize);

#[derive(Default)]
struct Turn {
    core: Option<OwnedSemaphorePermit>,
    room: Option<SemaphorePermit<'static>>,
}

thread_local! {
    static TURN: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

/// Ends the turn, also in a panic.
struct Ending;

impl Drop for Ending {
    fn drop(&mut self) {
        TURN.take();
    }
}

/// Does `work` as one turn, on one of `cores` if given. With a core, it must wait for no lock that another turn may hold.
pub fn take<T>(cores: Option<&Arc<Semaphore>>, work: impl FnOnce() -> T) -> T {
    let _ending = Ending;
    TURN.set(Some(Turn { core: cores.cloned().and_then(acquire), room: None }));
    work()
}

fn acquire(cores: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    block_on(cores.acquire_owned()).ok()
}

/// Leaves the core to others during `wait`.
pub(super) fn without_core<T>(wait: impl FnOnce() -> T) -> T {
    let cores = TURN.with_borrow_mut(|turn| Some(turn.as_mut()?.core.take()?.semaphore().clone()));
    let result = wait();
    if let Some(core) = cores.and_then(acquire) {
        TURN.with_borrow_mut(|turn| turn.get_or_insert_default().core = Some(core));
    }
    result
}

/// Gives up both core and room during `wait`, which may depend on other turns.
pub fn stand_aside<T>(wait: impl FnOnce() -> T) -> T {
    leave_room();
    without_core(wait)
}

fn leave_room() {
    TURN.with_borrow_mut(|turn| turn.as_mut().and_then(|turn| turn.room.take()));
}

/// Waits until the turn may hold `bytes`. Outside a turn there is no crowd, and no waiting.
pub(super) fn make_room(bytes: u64) {
    let bytes = bytes.min(ROOM_BYTES / 4) as u32;
    let held = TURN.with_borrow(|turn| Some(turn.as_ref()?.room.as_ref().map_or(0, SemaphorePermit::num_permits)));
    if held.is_some_and(|held| held < bytes as usize) {
        leave_room();
        let room = ROOM.try_acquire_many(bytes).or_else(|_| without_core(|| block_on(ROOM.acquire_many(bytes))));
        TURN.with_borrow_mut(|turn| turn.get_or_insert_default().room = room.ok());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_waiting_thread_holds_no_core() {
        let cores = Arc::new(Semaphore::new(1));
        let free = || cores.available_permits();
        assert_eq!(take(Some(&cores), || [free(), stand_aside(free), free()]), [0, 1, 0]);
        assert_eq!(free(), 1);
    }
}
