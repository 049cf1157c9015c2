//! Keeps a replay off the network, on Windows, by hooking Winsock. A replay runs recorded game code again on a
//! sandboxed thread, and must not send the game's packets a second time. So what it sends is dropped, and it receives
//! nothing, since whatever has arrived belongs to the live game.

use windows_sys::Win32::Foundation::SetLastError;

use super::is_sandboxed;
use crate::outside::imports::StandIn;
use crate::stand_ins;

const WOULD_BLOCK: u32 = 10035;
const NETWORK_UNREACHABLE: u32 = 10051;

/// One piece of a message, as Winsock's `WSABUF`.
#[repr(C)]
struct Piece {
    length: u32,
    bytes: usize,
}

/// Fails as Winsock does, by setting the thread's last error and returning -1.
fn fail(error: u32) -> i32 {
    // SAFETY: it has no requirements.
    unsafe { SetLastError(error) };
    -1
}

/// Reports that all of a message was sent.
///
/// # Safety
/// `pieces` must point to `count` of them, and `sent` must be null or writable.
unsafe fn drop_message(pieces: *const Piece, count: u32, sent: *mut u32) -> i32 {
    // SAFETY: the caller vouches for both pointers.
    unsafe {
        if let Some(sent) = sent.as_mut() {
            *sent = (0..count as usize).fold(0, |total, nth| (*pieces.add(nth)).length.saturating_add(total));
        }
    }
    0
}

/// The hooks. In `stand_ins!`, `name(arguments) -> Type => result;` makes the function `name` return `result` while the
/// leading `where` condition holds. On other threads the original function runs.
pub fn stand_ins() -> Vec<StandIn> {
    stand_ins! {
        where is_sandboxed();
        connect(socket: usize, to: usize, length: i32) -> i32 => fail(NETWORK_UNREACHABLE);
        bind(socket: usize, address: usize, length: i32) -> i32 => 0;
        listen(socket: usize, backlog: i32) -> i32 => 0;
        shutdown(socket: usize, how: i32) -> i32 => 0;
        accept(socket: usize, from: usize, length: usize) -> isize => fail(WOULD_BLOCK) as isize;
        send(socket: usize, bytes: usize, count: i32, flags: i32) -> i32 => count;
        sendto(socket: usize, bytes: usize, count: i32, flags: i32, to: usize, length: i32) -> i32 => count;
        WSASend(socket: usize, pieces: *const Piece, count: u32, sent: *mut u32, flags: u32, later: usize, done: usize)
            -> i32 => drop_message(pieces, count, sent);
        WSASendTo(socket: usize, pieces: *const Piece, count: u32, sent: *mut u32, flags: u32, to: usize, length: i32,
            later: usize, done: usize) -> i32 => drop_message(pieces, count, sent);
        recv(socket: usize, bytes: usize, count: i32, flags: i32) -> i32 => fail(WOULD_BLOCK);
        recvfrom(socket: usize, bytes: usize, count: i32, flags: i32, from: usize, length: usize) -> i32
            => fail(WOULD_BLOCK);
        WSARecv(socket: usize, pieces: usize, count: u32, got: usize, flags: usize, later: usize, done: usize) -> i32
            => fail(WOULD_BLOCK);
        WSARecvFrom(socket: usize, pieces: usize, count: u32, got: usize, flags: usize, from: usize, length: usize,
            later: usize, done: usize) -> i32 => fail(WOULD_BLOCK);
    }
}
