//! Threads of the game's own. They are no bugs, but each copy of a replay must have them too.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;

pub fn start(app: &mut App, has: &dyn Fn(&str) -> bool) {
    if has("thread") {
        thread::spawn(|| {
            loop {
                thread::park();
            }
        });
        app.add_systems(Update, ask_a_thread_for_the_count);
        #[cfg(target_os = "linux")]
        app.add_systems(Update, as_in_an_async_runtime());
    }
    if has("stubborn-thread") {
        thread::spawn(refuse_to_be_copied);
    }
}

/// Fails unless a thread that counts the frames on its own stack agrees with this system.
fn ask_a_thread_for_the_count(mut counter: Local<Option<SyncSender<SyncSender<u32>>>>, mut count: Local<u32>) {
    let start = || {
        let (questions, inbox) = sync_channel::<SyncSender<u32>>(1);
        thread::spawn(move || inbox.into_iter().zip(1..).try_for_each(|(asker, count)| asker.send(count)));
        questions
    };
    let (asker, answer) = sync_channel(1);
    *count += 1;
    assert!(counter.get_or_insert_with(start).send(asker).is_ok());
    assert_eq!(answer.recv(), Ok(*count));
}

/// Returns a system that wakes a thread through an `epoll`, and waits for it. It hangs if another copy takes the event.
#[cfg(target_os = "linux")]
fn as_in_an_async_runtime() -> impl FnMut() {
    use rustix::event::{EventfdFlags, epoll, eventfd};
    let bell = std::sync::Arc::new(eventfd(0, EventfdFlags::empty()).expect("an eventfd"));
    let watcher = epoll::create(epoll::CreateFlags::empty()).expect("an epoll");
    epoll::add(&watcher, &bell, epoll::EventData::new_u64(1), epoll::EventFlags::IN).expect("a watch");
    let (heard, (answers, answer)) = (bell.clone(), sync_channel(1));
    thread::spawn(move || {
        let mut events = [std::mem::MaybeUninit::uninit()];
        loop {
            if epoll::wait(&watcher, &mut events, None).is_ok() && rustix::io::read(&heard, &mut [0; 8]).is_ok() {
                let _ = answers.send(());
            }
        }
    });
    let answer = std::sync::Mutex::new(answer);
    move || {
        assert!(rustix::io::write(&bell, &1_u64.to_ne_bytes()).is_ok());
        assert!(answer.lock().is_ok_and(|answer| answer.recv().is_ok()));
    }
}

/// On Linux it blocks all signals, and elsewhere it never rests.
fn refuse_to_be_copied() {
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "a thread's signal mask has no safe wrapper")]
    // SAFETY: the set is filled before it is read.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, std::ptr::null_mut());
    }
    loop {
        if cfg!(target_os = "linux") { thread::park() } else { thread::yield_now() }
    }
}
