//! Makes the game's threads part of a snapshot. That is a saved state of all the game's memory, by which a replay is
//! copied on Windows.
//!
//! The functions that create threads and that wait are hooked. Whenever a thread waits, it *steps aside*: it pushes its
//! registers, and waits far down its stack, so that the stack above can be saved or replaced. A snapshot can be made or
//! restored while every thread has done so, and the main thread steps aside to do that.

use std::ffi::{CStr, c_char, c_void};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tickscope::engine_api::Module;
use tickscope::engine_api::imports::{self, StandIn};
use tickscope::stand_ins;
use windows_sys::Win32::Foundation::{ERROR_TIMEOUT, SetLastError, WAIT_OBJECT_0, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, GetCurrentThreadStackLimits, INFINITE, WaitForSingleObject, WaitOnAddress, WakeByAddressAll,
};

use super::heap::unsaved;
use super::pages::SavedRange;
use super::thread_locals::give_this_thread_its_words;
use super::waiting::{ASIDE_BYTES, Awaited, WaitPoint, step_aside};

#[derive(Default)]
struct Thread {
    id: u32,
    handle: usize,
    stack_end: usize,
    locals: Vec<Range<usize>>,
    /// Where it has stepped aside, and what it waits for. `None` while it runs.
    wait_point: Option<WaitPoint>,
    /// Its stack pointer when it last stepped aside. A restored `wait_point` may have another.
    stepped_aside_at: usize,
    /// Whether the running state of the game lacks this thread. It then waits until one that has it is restored.
    is_absent: bool,
    has_ended: bool,
    /// The result of its last wait or work aside. It is kept here, since the stack may have been replaced meanwhile.
    outcome: bool,
}

impl Thread {
    fn step_aside(&mut self, wait_point: WaitPoint) {
        self.wait_point = Some(wait_point);
        self.stepped_aside_at = wait_point.stack_pointer;
    }
}

/// One thread's part of a snapshot.
#[derive(Clone)]
pub struct ThreadState {
    wait_point: WaitPoint,
    /// Its stack, and then its thread-locals.
    memory: Vec<SavedRange>,
}

struct ThreadRegistry {
    modules: Vec<Module>,
    /// The main thread is the first.
    threads: Mutex<Vec<Thread>>,
}

static REGISTRY: OnceLock<&'static ThreadRegistry> = OnceLock::new();

/// Locks the list of threads. It spins, since blocking would go through the hooked waits, which call this.
fn threads() -> MutexGuard<'static, Vec<Thread>> {
    loop {
        if let Some(threads) = REGISTRY.get().and_then(|registry| registry.threads.try_lock()) {
            return threads;
        }
        std::thread::yield_now();
    }
}

/// Fills in the entry of the thread that calls this.
fn register_this_thread(number: usize) {
    let (mut lowest, mut stack_end) = (0, 0);
    // SAFETY: both only tell of this thread.
    let id = unsafe {
        GetCurrentThreadStackLimits(&raw mut lowest, &raw mut stack_end);
        GetCurrentThreadId()
    };
    let modules = REGISTRY.get().into_iter().flat_map(|registry| &registry.modules);
    let thread = &mut threads()[number];
    thread.locals = unsaved(|| modules.filter_map(|module| module.thread_locals()).collect());
    thread.id = id;
    thread.stack_end = stack_end;
}

/// Has the main thread step aside, and do `work`.
pub fn aside<Work: FnOnce() -> bool + Copy>(work: Work) -> bool {
    unsafe extern "C" fn call<Work: FnOnce() -> bool + Copy>(stack_pointer: usize, work: usize) -> usize {
        threads()[0].step_aside(WaitPoint { stack_pointer, ..WaitPoint::default() });
        // SAFETY: `aside` has given this address. The work is copied before it can change the stack that it came from.
        let outcome = unsafe { (work as *const Work).read() }();
        let main = &mut threads()[0];
        main.outcome = outcome;
        main.wait_point.take().map_or(stack_pointer, |wait_point| wait_point.stack_pointer)
    }
    // SAFETY: the stack pointer that `call` returns is one from which this thread has stepped aside, in the memory as
    // it is then.
    unsafe { step_aside(call::<Work>, (&raw const work) as usize) };
    threads()[0].outcome
}

/// Has one of the game's other threads wait aside, and returns whether what it awaited has come. Returns `None` for any
/// other thread, and for one that is aside already, which is to make the call itself.
fn wait_aside(awaited: Awaited, milliseconds: u32) -> Option<bool> {
    unsafe extern "C" fn wait(stack_pointer: usize, argument: usize) -> usize {
        // SAFETY: `wait_aside` has given this address, and no snapshot is restored before this thread steps aside.
        let (number, wait_point) = unsafe { (argument as *const (usize, WaitPoint)).read() };
        let mut wait_point = WaitPoint { stack_pointer, ..wait_point };
        threads()[number].step_aside(wait_point);
        loop {
            let outcome = wait_point.wait();
            let thread = &mut threads()[number];
            // A restored snapshot may have given it another wait, or none. It goes on only if its wait is unchanged.
            match (thread.wait_point.filter(|_| !thread.is_absent), outcome) {
                (Some(present), Some(outcome)) if present == wait_point => {
                    thread.wait_point = None;
                    thread.outcome = outcome;
                    return wait_point.stack_pointer;
                }
                (present, _) => wait_point = present.unwrap_or_default(),
            }
        }
    }
    // SAFETY: it has no requirements.
    let id = unsafe { GetCurrentThreadId() };
    let is_running = |thread: &Thread| thread.id == id && thread.wait_point.is_none() && !thread.has_ended;
    if MAIN.get() == Some(&id) {
        return None;
    }
    let number = threads().iter().rposition(is_running)?;
    let deadline = (milliseconds != INFINITE).then(|| Instant::now() + Duration::from_millis(milliseconds.into()));
    let argument = (number, WaitPoint { stack_pointer: 0, awaited, deadline });
    // SAFETY: as in `aside`.
    unsafe { step_aside(wait, (&raw const argument) as usize) };
    Some(threads()[number].outcome)
}

/// The id of the main thread, whose own waits are left alone.
static MAIN: OnceLock<u32> = OnceLock::new();

/// Every thread of the game has stepped aside, and none goes on for as long as this is kept.
pub struct HaltedThreads(MutexGuard<'static, Vec<Thread>>);

/// Waits for every thread to step aside or to end. `None` if one keeps busy, or waits in a way that is not known here.
pub fn halt() -> Option<HaltedThreads> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        let mut threads = threads();
        for thread in threads.iter_mut().filter(|thread| thread.wait_point.is_none() && thread.handle != 0) {
            // SAFETY: handles are kept open.
            thread.has_ended =
                thread.has_ended || unsafe { WaitForSingleObject(thread.handle as _, 0) } == WAIT_OBJECT_0;
        }
        if threads.iter().all(|thread| thread.wait_point.is_some() || thread.has_ended) {
            return Some(HaltedThreads(threads));
        }
        drop(threads);
        std::thread::yield_now();
    }
    None
}

impl HaltedThreads {
    pub fn save(&self, before: &[Option<ThreadState>]) -> Vec<Option<ThreadState>> {
        let state = |(number, thread): (usize, &Thread)| {
            let wait_point = thread.wait_point.filter(|_| !thread.is_absent)?;
            let before = before.get(number).and_then(Option::as_ref).map_or(&[][..], |before| &before.memory);
            let stack = wait_point.stack_pointer..thread.stack_end;
            let ranges = std::iter::once(&stack).chain(&thread.locals).enumerate();
            // SAFETY: the thread is alive, and is using neither.
            let memory = ranges.map(|(nth, range)| unsafe { SavedRange::of(range, before.get(nth)) }).collect();
            Some(ThreadState { wait_point, memory })
        };
        self.0.iter().enumerate().map(state).collect()
    }

    /// A thread that has ended cannot be brought back.
    pub fn can_restore(&self, wanted: &[Option<ThreadState>]) -> bool {
        let has_room = |thread: &Thread, wanted: &ThreadState| {
            thread.wait_point.is_some() && wanted.wait_point.stack_pointer + ASIDE_BYTES >= thread.stepped_aside_at
        };
        self.0.iter().zip(wanted).all(|(thread, wanted)| wanted.as_ref().is_none_or(|wanted| has_room(thread, wanted)))
    }

    /// # Safety
    /// `can_restore` must have agreed, `now` must be what the threads hold, and the rest of the snapshot must be
    /// restored too.
    pub unsafe fn restore(mut self, wanted: &[Option<ThreadState>], now: &[Option<ThreadState>]) {
        for (number, thread) in self.0.iter_mut().enumerate() {
            let Some(wanted) = wanted.get(number).and_then(Option::as_ref) else {
                thread.is_absent = true;
                continue;
            };
            let now = now.get(number).and_then(Option::as_ref).map_or(&[][..], |now| &now.memory);
            for (nth, saved) in wanted.memory.iter().enumerate() {
                // SAFETY: the thread is waiting below all of this.
                unsafe { saved.restore(now.get(nth)) };
            }
            thread.is_absent = false;
            // What it was waiting on may have changed with the memory. A spurious wake-up is allowed.
            if let Some(WaitPoint { awaited: Awaited::Change { address, .. }, .. }) =
                thread.wait_point.replace(wanted.wait_point)
            {
                // SAFETY: the address is only a key.
                unsafe { WakeByAddressAll(address as _) };
            }
        }
    }
}

type StartRoutine = unsafe extern "system" fn(usize) -> u32;

/// # Safety
/// `boxed` must be a boxed number of a thread, with its start function and that one's argument.
unsafe extern "system" fn start_a_known_thread(boxed: usize) -> u32 {
    // SAFETY: the caller vouches for the box, and the thread's creator for the function.
    unsafe {
        let (number, start, argument) = *Box::from_raw(boxed as *mut (usize, StartRoutine, usize));
        give_this_thread_its_words();
        register_this_thread(number);
        start(argument)
    }
}

pub fn redirect(modules: &[Module]) -> io::Result<()> {
    REGISTRY.get_or_init(|| {
        Box::leak(Box::new(ThreadRegistry { modules: modules.into(), threads: vec![Thread::default()].into() }))
    });
    register_this_thread(0);
    MAIN.get_or_init(|| threads()[0].id);
    // `F(..) where condition => answer` hooks the Windows function `F`, which still runs if the condition fails.
    let stand_ins = stand_ins! { |real|
        CreateThread(security: usize, stack: usize, start: StartRoutine, argument: usize, flags: u32, id: usize)
            -> usize => {
                let number = {
                    let mut threads = threads();
                    unsaved(|| threads.push(Thread::default()));
                    threads.len() - 1
                };
                let boxed = Box::into_raw(Box::new((number, start, argument))) as usize;
                let handle = real(security, stack, start_a_known_thread, boxed, flags, id);
                let thread = &mut threads()[number];
                thread.handle = handle;
                thread.has_ended = handle == 0;
                handle
            };
        WaitOnAddress(address: usize, value: *const c_void, size: usize, milliseconds: u32) -> i32 => {
            let mut bytes = [0; 8];
            bytes.as_mut_ptr().copy_from_nonoverlapping(value.cast(), size.min(bytes.len()));
            let outcome = wait_aside(Awaited::Change { address, value: bytes, size }, milliseconds);
            if outcome == Some(false) {
                SetLastError(ERROR_TIMEOUT);
            }
            outcome.map_or_else(|| real(address, value, size, milliseconds), i32::from)
        };
        WaitForSingleObject(handle: usize, milliseconds: u32) -> u32
            => match wait_aside(Awaited::Handle(handle), milliseconds) {
                Some(true) => WAIT_OBJECT_0,
                Some(false) => WAIT_TIMEOUT,
                None => real(handle, milliseconds),
            };
        Sleep(milliseconds: u32) -> () where wait_aside(Awaited::Time, milliseconds).is_some() => ();
        // `parking_lot` looks the function up by its name. Our own import of it leads to the stand-in. A small address
        // is no name, but the number of a function.
        GetProcAddress(library: usize, name: *const c_char) -> usize
            where name.addr() > usize::from(u16::MAX) && CStr::from_ptr(name) == c"WaitOnAddress"
            => WaitOnAddress as *const () as usize;
        // A timer fires only once, however many states wait for it. Without one, Rust's `sleep` calls `Sleep`.
        CreateWaitableTimerExW(security: usize, name: usize, flags: u32, access: u32) -> usize => 0;
    };
    // SAFETY: the signatures are those of `kernel32`, with a word for each argument that is passed on unread.
    unsafe { imports::redirect(modules, &stand_ins) }
}
