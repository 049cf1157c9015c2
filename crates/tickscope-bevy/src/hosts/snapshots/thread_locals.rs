//! Moves the game's thread-local storage into its heap, so that a snapshot of the heap includes it. Snapshots of memory
//! are how a replay is copied on Windows. With the GNU toolchain, each `thread_local!` is one word from `TlsAlloc`,
//! which Windows would keep in memory of its own. So this hooks the `Tls` functions, and gives each thread an array of
//! words.

use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tickscope::engine_api::Module;
use tickscope::engine_api::imports::{self, StandIn};
use tickscope::stand_ins;
use windows_sys::Win32::System::Threading::{TLS_OUT_OF_INDEXES, TlsAlloc, TlsGetValue, TlsSetValue};

/// Our keys begin far above Windows's own, of which there are as many.
const FIRST_KEY: u32 = 1 << 16;
const MOST_KEYS: u32 = 1088;

static KEYS_USED: AtomicU32 = AtomicU32::new(0);
/// The one real Windows key, under which each thread stores the address of its array.
static WORDS: AtomicU32 = AtomicU32::new(0);

/// Any other key is left to Windows, which refuses one that is not valid, such as `TLS_OUT_OF_INDEXES`.
fn is_ours(key: u32) -> bool {
    key.wrapping_sub(FIRST_KEY) < MOST_KEYS
}

/// Gives this thread its words. A thread that the game did not start gets them when it first sets one.
pub fn give_this_thread_its_words() -> usize {
    let words = vec![0_usize; MOST_KEYS as usize].leak().as_mut_ptr();
    // SAFETY: the key is ours.
    unsafe { TlsSetValue(WORDS.load(Relaxed), words.cast()) };
    words as usize
}

pub fn redirect(modules: &[Module]) -> io::Result<()> {
    // `F(..) where condition => answer` hooks the Windows function `F`, which still runs if the condition fails.
    let stand_ins = stand_ins! { |real|
        TlsAlloc() -> u32 => {
            let nth = KEYS_USED.fetch_add(1, Relaxed);
            if nth < MOST_KEYS { FIRST_KEY + nth } else { TLS_OUT_OF_INDEXES }
        };
        TlsFree(key: u32) -> i32 where is_ours(key) => 1;
        TlsGetValue(key: u32) -> usize where is_ours(key) => {
            let words = real(WORDS.load(Relaxed)) as *const usize;
            if words.is_null() { 0 } else { *words.add((key - FIRST_KEY) as usize) }
        };
        TlsSetValue(key: u32, value: usize) -> i32 where is_ours(key) => {
            let words = TlsGetValue(WORDS.load(Relaxed)) as usize;
            let words = if words == 0 { give_this_thread_its_words() } else { words };
            *(words as *mut usize).add((key - FIRST_KEY) as usize) = value;
            1
        };
    };
    // SAFETY: the signatures are those of `kernel32`, and each of our keys is within a thread's words.
    unsafe {
        WORDS.store(TlsAlloc(), Relaxed);
        give_this_thread_its_words();
        imports::redirect(modules, &stand_ins)
    }
}
