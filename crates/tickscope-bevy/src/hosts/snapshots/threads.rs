//! Makes the game's threads part of a snapshot.
//!
//! Whenever one waits for something, it steps aside, as `waiting.rs` describes. A snapshot can be made or restored while every
//! thread has done so, and the main thread steps aside to do that.

use std::ffi::{CStr, c_char, c_void};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tickscope::redirect_imports;
use tickscope::seam::windows::{Match, Module};
use windows_sys::Win32::Foundation::{ERROR_TIMEOUT, SetLastError, WAIT_OBJECT_0, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, GetCurrentThreadStackLimits, INFINITE, WaitForSingleObject, WaitOnAddress, WakeByAddressAll,
};

use super::heap::unsaved;
use super::pages::Stretch;
use super::thread_locals::give_this_thread_its_words;
use super::waiting::{ASIDE_BYTES, Awaited, Halt, step_aside};

#[derive(Default)]
struct Thread {
    id: u32,
    handle: usize,
    stack_end: usize,
    locals: Vec<Range<usize>>,
    /// `None` while it runs.
    halt: Option<Halt>,
    /// Its stack pointer when it last stepped aside. A restored halt may have another.
    stepped_aside_at: usize,
    /// Whether the running state of the game lacks this thread. It then waits until one that has it is restored.
    is_absent: bool,
    has_ended: bool,
    /// What its last time aside has come to.
    outcome: bool,
}

impl Thread {
    fn step_aside(&mut self, halt: Halt) {
        (self.halt, self.stepped_aside_at) = (Some(halt), halt.stack_pointer);
    }
}

/// One thread's part of a snapshot.
#[derive(Clone)]
pub struct ThreadState {
    halt: Halt,
    /// Its stack, and then its thread-locals.
    memory: Vec<Stretch>,
}

struct Shared {
    modules: Vec<Module>,
    /// The main thread is the first.
    threads: Mutex<Vec<Thread>>,
}

static SHARED: OnceLock<&'static Shared> = OnceLock::new();

/// Locks the list of threads. It does not block, since that would be another wait.
fn threads() -> MutexGuard<'static, Vec<Thread>> {
    loop {
        if let Some(threads) = SHARED.get().and_then(|shared| shared.threads.try_lock()) {
            return threads;
        }
        std::thread::yield_now();
    }
}

/// Fills in the entry of the thread that calls this.
fn introduce(number: usize) {
    let (mut lowest, mut stack_end) = (0, 0);
    // SAFETY: both only tell of this thread.
    let id = unsafe {
        GetCurrentThreadStackLimits(&raw mut lowest, &raw mut stack_end);
        GetCurrentThreadId()
    };
    let modules = SHARED.get().into_iter().flat_map(|shared| &shared.modules);
    let thread = &mut threads()[number];
    thread.locals = unsaved(|| modules.filter_map(|module| module.thread_locals()).collect());
    (thread.id, thread.stack_end) = (id, stack_end);
}

/// Has the main thread step aside, and do `work`.
pub fn aside<Work: FnOnce() -> bool + Copy>(work: Work) -> bool {
    unsafe extern "C" fn call<Work: FnOnce() -> bool + Copy>(stack_pointer: usize, work: usize) -> usize {
        threads()[0].step_aside(Halt { stack_pointer, ..Halt::default() });
        // SAFETY: `aside` has given this address. The work is copied before it can change the stack that it came from.
        let outcome = unsafe { (work as *const Work).read() }();
        let main = &mut threads()[0];
        main.outcome = outcome;
        main.halt.take().map_or(stack_pointer, |halt| halt.stack_pointer)
    }
    // SAFETY: the stack pointer that `call` returns is one from which this thread has stepped aside, in the memory as it is then.
    unsafe { step_aside(call::<Work>, (&raw const work) as usize) };
    threads()[0].outcome
}

/// Has one of the game's other threads wait aside, and returns whether what it awaited has come. Returns `None` for any other
/// thread, and for one that is aside already, which is to make the call itself.
fn wait_aside(awaited: Awaited, milliseconds: u32) -> Option<bool> {
    unsafe extern "C" fn wait(stack_pointer: usize, argument: usize) -> usize {
        // SAFETY: `wait_aside` has given this address, and no snapshot is restored before this thread has a halt.
        let (number, halt) = unsafe { (argument as *const (usize, Halt)).read() };
        let mut halt = Halt { stack_pointer, ..halt };
        threads()[number].step_aside(halt);
        loop {
            let outcome = halt.wait();
            let thread = &mut threads()[number];
            match (thread.halt.filter(|_| !thread.is_absent), outcome) {
                (Some(present), Some(outcome)) if present == halt => {
                    (thread.halt, thread.outcome) = (None, outcome);
                    return halt.stack_pointer;
                }
                (present, _) => halt = present.unwrap_or_default(),
            }
        }
    }
    // SAFETY: it has no requirements.
    let id = unsafe { GetCurrentThreadId() };
    let is_running = |thread: &Thread| thread.id == id && thread.halt.is_none() && !thread.has_ended;
    let number = (MAIN.get() != Some(&id)).then(|| threads().iter().rposition(is_running)).flatten()?;
    let deadline = (milliseconds != INFINITE).then(|| Instant::now() + Duration::from_millis(milliseconds.into()));
    let argument = (number, Halt { stack_pointer: 0, awaited, deadline });
    // SAFETY: as in `aside`.
    unsafe { step_aside(wait, (&raw const argument) as usize) };
    Some(threads()[number].outcome)
}

/// The id of the main thread, whose own waits are left alone.
static MAIN: OnceLock<u32> = OnceLock::new();

/// Every thread of the game has stepped aside, and none goes on for as long as this is kept.
pub struct Halted(MutexGuard<'static, Vec<Thread>>);

/// Waits for every thread to step aside or to end. `None` if one keeps busy, or waits in a way that is not known here.
pub fn halt() -> Option<Halted> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        let mut threads = threads();
        for thread in threads.iter_mut().filter(|thread| thread.halt.is_none() && thread.handle != 0) {
            // SAFETY: handles are kept open.
            thread.has_ended =
                thread.has_ended || unsafe { WaitForSingleObject(thread.handle as _, 0) } == WAIT_OBJECT_0;
        }
        if threads.iter().all(|thread| thread.halt.is_some() || thread.has_ended) {
            return Some(Halted(threads));
        }
        drop(threads);
        std::thread::yield_now();
    }
    None
}

impl Halted {
    pub fn save(&self, before: &[Option<ThreadState>]) -> Vec<Option<ThreadState>> {
        let state = |(number, thread): (usize, &Thread)| {
            let halt = thread.halt.filter(|_| !thread.is_absent)?;
            let before = before.get(number).and_then(Option::as_ref).map_or(&[][..], |before| &before.memory);
            let stack = halt.stack_pointer..thread.stack_end;
            let ranges = std::iter::once(&stack).chain(&thread.locals).enumerate();
            // SAFETY: the thread is alive, and is using neither.
            Some(ThreadState {
                halt,
                memory: ranges.map(|(nth, range)| unsafe { Stretch::of(range, before.get(nth)) }).collect(),
            })
        };
        self.0.iter().enumerate().map(state).collect()
    }

    /// A thread that has ended cannot be brought back.
    pub fn can_restore(&self, wanted: &[Option<ThreadState>]) -> bool {
        let has_room = |thread: &Thread, wanted: &ThreadState| {
            thread.halt.is_some() && wanted.halt.stack_pointer + ASIDE_BYTES >= thread.stepped_aside_at
        };
        self.0.iter().zip(wanted).all(|(thread, wanted)| wanted.as_ref().is_none_or(|wanted| has_room(thread, wanted)))
    }

    /// # Safety
    /// `can_restore` must have agreed, `now` must be what the threads hold, and the rest of the snapshot must be restored too.
    pub unsafe fn restore(mut self, wanted: &[Option<ThreadState>], now: &[Option<ThreadState>]) {
        for (number, thread) in self.0.iter_mut().enumerate() {
            let Some(wanted) = wanted.get(number).and_then(Option::as_ref) else {
                thread.is_absent = true;
                continue;
            };
            let now = now.get(number).and_then(Option::as_ref).map_or(&[][..], |now| &now.memory);
            for (nth, stretch) in wanted.memory.iter().enumerate() {
                // SAFETY: the thread is waiting below all of this.
                unsafe { stretch.restore(now.get(nth)) };
            }
            thread.is_absent = false;
            // What it was waiting on may have changed with the memory. To wake it for nothing is allowed.
            if let Some(Halt { awaited: Awaited::Change { address, .. }, .. }) = thread.halt.replace(wanted.halt) {
                // SAFETY: the address is only a key.
                unsafe { WakeByAddressAll(address as _) };
            }
        }
    }
}

type ThreadStart = unsafe extern "system" fn(usize) -> u32;

/// # Safety
/// `boxed` must be a boxed number of a thread, with its start function and that one's argument.
unsafe extern "system" fn start_a_known_thread(boxed: usize) -> u32 {
    // SAFETY: the caller vouches for the box, and the thread's creator for the function.
    unsafe {
        let (number, start, argument) = *Box::from_raw(boxed as *mut (usize, ThreadStart, usize));
        give_this_thread_its_words();
        introduce(number);
        start(argument)
    }
}

pub fn redirect(modules: &[Module]) -> io::Result<()> {
    SHARED.get_or_init(|| {
        Box::leak(Box::new(Shared { modules: modules.into(), threads: vec![Thread::default()].into() }))
    });
    introduce(0);
    MAIN.get_or_init(|| threads()[0].id);
    // SAFETY: the signatures are those of `kernel32`, with a word for each argument that is passed on unread.
    unsafe {
        redirect_imports!(modules, Match::Name, |real| {
            fn CreateThread(
                security: usize,
                stack: usize,
                start: ThreadStart,
                argument: usize,
                flags: u32,
                id: usize,
            ) -> usize {
                let number = {
                    let mut threads = threads();
                    unsaved(|| threads.push(Thread::default()));
                    threads.len() - 1
                };
                let boxed = Box::into_raw(Box::new((number, start, argument))) as usize;
                let handle = real(security, stack, start_a_known_thread, boxed, flags, id);
                let thread = &mut threads()[number];
                (thread.handle, thread.has_ended) = (handle, handle == 0);
                handle
            }
            fn WaitOnAddress(address: usize, value: *const c_void, size: usize, milliseconds: u32) -> i32 {
                let mut bytes = [0; 8];
                bytes.as_mut_ptr().copy_from_nonoverlapping(value.cast(), size.min(bytes.len()));
                let outcome = wait_aside(Awaited::Change { address, value: bytes, size }, milliseconds);
                if outcome == Some(false) {
                    SetLastError(ERROR_TIMEOUT);
                }
                outcome.map_or_else(|| real(address, value, size, milliseconds), i32::from)
            }
            fn WaitForSingleObject(handle: usize, milliseconds: u32) -> u32 {
                match wait_aside(Awaited::Handle(handle), milliseconds) {
                    Some(has_come) => {
                        if has_come {
                            WAIT_OBJECT_0
                        } else {
                            WAIT_TIMEOUT
                        }
                    }
                    None => real(handle, milliseconds),
                }
            }
            fn Sleep(milliseconds: u32) -> () {
                if wait_aside(Awaited::Time, milliseconds).is_none() {
                    real(milliseconds);
                }
            }
            // `parking_lot` looks the function up by its name. Our own import of it leads to the replacement.
            fn GetProcAddress(library: usize, name: *const c_char) -> usize {
                let is_a_name = name.addr() > usize::from(u16::MAX);
                if is_a_name && CStr::from_ptr(name) == c"WaitOnAddress" {
                    return WaitOnAddress as *const () as usize;
                }
                real(library, name)
            }
            // A timer fires only once, however many states wait for it. Without one, Rust's `sleep` calls `Sleep`.
            fn CreateWaitableTimerExW(security: usize, name: usize, flags: u32, access: u32) -> usize {
                0
            }
        })
    }
}
