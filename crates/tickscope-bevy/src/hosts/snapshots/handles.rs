//! Keeps open the Windows handles that a snapshot may hold. A snapshot is a saved state of the game's memory, and one
//! process keeps many, since Windows cannot fork. The game might close a file that a restored snapshot then reads, and
//! by then Windows may have reused the handle's number. So this hooks `CloseHandle` to do nothing, except for files
//! that were opened since the last snapshot.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tickscope::engine_api::Module;
use tickscope::engine_api::imports::{self, StandIn};
use tickscope::stand_ins;

/// Files that have been opened since the last snapshot. Only these are really closed. A free slot holds 0.
static NEW_FILES: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; 32];

/// Puts `new` in a slot that holds `old`. Returns false if there is none.
fn replace(old: usize, new: usize) -> bool {
    NEW_FILES.iter().any(|slot| slot.compare_exchange(old, new, SeqCst, SeqCst).is_ok())
}

/// Call this when a snapshot is saved. No file that is open now will ever be closed.
pub fn keep_those_that_are_open() {
    for slot in &NEW_FILES {
        slot.store(0, SeqCst);
    }
}

pub fn redirect(modules: &[Module]) -> io::Result<()> {
    const INVALID: usize = usize::MAX;
    // `F(..) where condition => answer` hooks the Windows function `F`, which still runs if the condition fails.
    let stand_ins = stand_ins! { |real|
        CreateFileW(path: usize, access: u32, share: u32, security: usize, disposition: u32, flags: u32,
            template: usize) -> usize => {
                let file = real(path, access, share, security, disposition, flags, template);
                if file != INVALID {
                    replace(0, file);
                }
                file
            };
        CloseHandle(handle: usize) -> i32 where !replace(handle, 0) => 1;
    };
    // SAFETY: the signatures are those of `kernel32`, with a word for each argument that is passed on unread.
    unsafe { imports::redirect(modules, &stand_ins) }
}
