//! Gives the fork of a replay process its own `epoll`, `eventfd` and `timerfd` objects, on which the threads of an
//! async runtime such as tokio wait. A fork shares them with the original, so the threads of one would take the events
//! of the other. Each object's state is read from `/proc/self/fdinfo` before the fork, and a new one is made from that
//! after.

use std::ffi::{CString, c_int};
use std::fs;

/// The room for what Linux tells of one object. An `epoll` has a line for each descriptor that it watches.
const MOST_TEXT: usize = 64 << 10;

/// In the order in which they are made anew. An `epoll` is last, since it watches the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ObjectKind {
    Counter,
    Timer,
    Epoll,
}

struct Object {
    kind: ObjectKind,
    /// All the descriptors that lead to it.
    descriptors: Vec<c_int>,
    /// The file in which Linux describes it, and what that says.
    path: CString,
    text: Vec<u8>,
}

/// The objects of this process. Only `find` allocates, so the rest can be done while other threads are paused.
pub struct EventObjects(Vec<Object>);

/// Whether two descriptors lead to the same object. If so, a flag that is set through one shows through the other.
fn are_the_same(first: c_int, second: c_int) -> bool {
    // SAFETY: the flag means nothing to these objects, and is put back.
    unsafe {
        let [flags, before] = [first, second].map(|descriptor| libc::fcntl(descriptor, libc::F_GETFL));
        libc::fcntl(first, libc::F_SETFL, flags ^ libc::O_APPEND);
        let after = libc::fcntl(second, libc::F_GETFL);
        libc::fcntl(first, libc::F_SETFL, flags);
        after != before
    }
}

/// The number that follows `label` in a text.
fn number_after(text: &str, label: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(text.split_once(label)?.1.split_whitespace().next()?, radix).ok()
}

impl EventObjects {
    pub fn find() -> Self {
        let identify = |entry: fs::DirEntry| {
            let kind = match fs::read_link(entry.path()).ok()?.to_str()? {
                "anon_inode:[eventfd]" => ObjectKind::Counter,
                "anon_inode:[timerfd]" => ObjectKind::Timer,
                "anon_inode:[eventpoll]" => ObjectKind::Epoll,
                _ => return None,
            };
            Some((kind, entry.file_name().to_str()?.parse::<c_int>().ok()?))
        };
        let mut objects: Vec<Object> = Vec::new();
        for (kind, descriptor) in fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().filter_map(identify) {
            if let Some(known) = objects.iter_mut().find(|known| are_the_same(known.descriptors[0], descriptor)) {
                known.descriptors.push(descriptor);
            } else {
                let path = CString::new(format!("/proc/self/fdinfo/{descriptor}")).unwrap_or_default();
                objects.push(Object { kind, descriptors: vec![descriptor], path, text: Vec::with_capacity(MOST_TEXT) });
            }
        }
        objects.sort_by_key(|object| object.kind);
        Self(objects)
    }

    /// Notes the state of each. Call it in the original, while its threads are paused.
    pub fn read(&mut self) {
        for Object { path, text, .. } in &mut self.0 {
            if let Ok(file) = rustix::fs::open(&**path, rustix::fs::OFlags::RDONLY, rustix::fs::Mode::empty()) {
                while rustix::io::read(&file, rustix::buffer::spare_capacity(text)).is_ok_and(|length| length > 0) {}
            }
        }
    }

    /// Puts a new object in the same state behind the descriptors of each. Call it in the fork, before its threads run.
    pub fn make_anew(&self) {
        for Object { kind, descriptors, text, .. } in &self.0 {
            let (text, old) = (str::from_utf8(text).unwrap_or_default(), descriptors[0]);
            // SAFETY: each call is given structures of the types that it takes, and every descriptor stays open.
            unsafe {
                let new = match kind {
                    ObjectKind::Counter => {
                        let count = number_after(text, "eventfd-count:", 16).unwrap_or(0).min(u32::MAX.into());
                        let is_a_semaphore = number_after(text, "eventfd-semaphore:", 10) == Some(1);
                        libc::eventfd(count as u32, if is_a_semaphore { libc::EFD_SEMAPHORE } else { 0 })
                    }
                    ObjectKind::Timer => {
                        let new = libc::timerfd_create(number_after(text, "clockid:", 10).unwrap_or(0) as c_int, 0);
                        let mut left: libc::itimerspec = std::mem::zeroed();
                        libc::timerfd_gettime(old, &raw mut left);
                        // A timer that has just expired must fire at once, but a time of zero would disarm it.
                        left.it_value.tv_nsec = left.it_value.tv_nsec.max(1);
                        libc::timerfd_settime(new, 0, &raw const left, std::ptr::null_mut());
                        new
                    }
                    ObjectKind::Epoll => {
                        let new = libc::epoll_create1(0);
                        for line in text.lines() {
                            let Some(watched) = number_after(line, "tfd:", 10) else { continue };
                            let [events, data] =
                                ["events:", "data:"].map(|label| number_after(line, label, 16).unwrap_or(0));
                            let mut event = libc::epoll_event { events: events as u32, u64: data };
                            libc::epoll_ctl(new, libc::EPOLL_CTL_ADD, watched as c_int, &raw mut event);
                        }
                        new
                    }
                };
                libc::fcntl(new, libc::F_SETFL, libc::fcntl(old, libc::F_GETFL));
                for descriptor in descriptors {
                    libc::dup2(new, *descriptor);
                }
                libc::close(new);
            }
        }
    }
}
