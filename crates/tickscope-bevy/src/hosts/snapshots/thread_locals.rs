//! Moves the game's thread-local words into its heap, where they are saved with it. With the GNU toolchain, each
//! `thread_local!` is such a word, and Windows would keep it in memory of its own.

use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tickscope::redirect_imports;
use tickscope::seam::windows::{Match, Module};
use windows_sys::Win32::System::Threading::{TLS_OUT_OF_INDEXES, TlsAlloc, TlsSetValue};

/// Our keys begin far above Windows's own, of which there are as many.
const FIRST_KEY: u32 = 1 << 16;
const MOST_KEYS: u32 = 1088;

static KEYS_USED: AtomicU32 = AtomicU32::new(0);
/// The key of Windows's own under which each thread has the address of its words.
static WORDS: AtomicU32 = AtomicU32::new(0);

/// Gives this thread its words. A thread that has none, since the game did not start it, gets them when it first sets one.
pub fn give_this_thread_its_words() -> usize {
    let words = vec![0_usize; MOST_KEYS as usize].leak().as_mut_ptr();
    // SAFETY: the key is ours.
    unsafe { TlsSetValue(WORDS.load(Relaxed), words.cast()) };
    words as usize
}

pub fn redirect(modules: &[Module]) -> io::Result<()> {
    use windows_sys::Win32::System::Threading::TlsGetValue;
    // SAFETY: the signatures are those of `kernel32`. A key from `FIRST_KEY` on is one that was given out here, so it is within
    // a thread's words.
    unsafe {
        WORDS.store(TlsAlloc(), Relaxed);
        give_this_thread_its_words();
        redirect_imports!(modules, Match::Name, |real| {
            fn TlsAlloc() -> u32 {
                Some(KEYS_USED.fetch_add(1, Relaxed))
                    .filter(|nth| *nth < MOST_KEYS)
                    .map_or(TLS_OUT_OF_INDEXES, |nth| FIRST_KEY + nth)
            }
            fn TlsFree(key: u32) -> i32 {
                if key < FIRST_KEY { real(key) } else { 1 }
            }
            fn TlsGetValue(key: u32) -> usize {
                if key < FIRST_KEY {
                    return real(key);
                }
                let words = real(WORDS.load(Relaxed)) as *const usize;
                if words.is_null() { 0 } else { *words.add((key - FIRST_KEY) as usize) }
            }
            fn TlsSetValue(key: u32, value: usize) -> i32 {
                if key < FIRST_KEY {
                    return real(key, value);
                }
                let words = Some(TlsGetValue(WORDS.load(Relaxed)) as usize).filter(|words| *words != 0);
                *(words.unwrap_or_else(give_this_thread_its_words) as *mut usize).add((key - FIRST_KEY) as usize) =
                    value;
                1
            }
        })
    }
}
