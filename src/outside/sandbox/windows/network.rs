//! Keeps a thread in the sandbox off the network. What it sends is dropped, and it receives nothing, since whatever has
//! arrived is the live game's.

use std::io;

use windows_sys::Win32::Foundation::SetLastError;

use super::is_inherited;
use crate::redirect_imports;
use crate::windows::{Match, Module};

const WOULD_BLOCK: u32 = 10035;
const NETWORK_UNREACHABLE: u32 = 10051;

/// One piece of a message, as Winsock's `WSABUF`.
#[repr(C)]
struct Piece {
    length: u32,
    bytes: usize,
}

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

pub fn redirect(modules: &[Module]) -> io::Result<()> {
    // SAFETY: the signatures are those of Winsock, with a word for each argument that is passed on unread.
    unsafe {
        redirect_imports!(modules, Match::AddressIn(c"ws2_32.dll"), |real| {
            fn connect(socket: usize, to: usize, length: i32) -> i32 {
                if is_inherited() { fail(NETWORK_UNREACHABLE) } else { real(socket, to, length) }
            }
            fn bind(socket: usize, address: usize, length: i32) -> i32 {
                if is_inherited() { 0 } else { real(socket, address, length) }
            }
            fn listen(socket: usize, backlog: i32) -> i32 {
                if is_inherited() { 0 } else { real(socket, backlog) }
            }
            fn shutdown(socket: usize, how: i32) -> i32 {
                if is_inherited() { 0 } else { real(socket, how) }
            }
            fn accept(socket: usize, from: usize, length: usize) -> isize {
                if is_inherited() { fail(WOULD_BLOCK) as isize } else { real(socket, from, length) }
            }
            fn send(socket: usize, bytes: usize, count: i32, flags: i32) -> i32 {
                if is_inherited() { count } else { real(socket, bytes, count, flags) }
            }
            fn sendto(socket: usize, bytes: usize, count: i32, flags: i32, to: usize, length: i32) -> i32 {
                if is_inherited() { count } else { real(socket, bytes, count, flags, to, length) }
            }
            fn WSASend(
                socket: usize,
                pieces: *const Piece,
                count: u32,
                sent: *mut u32,
                flags: u32,
                later: usize,
                done: usize,
            ) -> i32 {
                if is_inherited() {
                    return drop_message(pieces, count, sent);
                }
                real(socket, pieces, count, sent, flags, later, done)
            }
            fn WSASendTo(
                socket: usize,
                pieces: *const Piece,
                count: u32,
                sent: *mut u32,
                flags: u32,
                to: usize,
                length: i32,
                later: usize,
                done: usize,
            ) -> i32 {
                if is_inherited() {
                    return drop_message(pieces, count, sent);
                }
                real(socket, pieces, count, sent, flags, to, length, later, done)
            }
            fn recv(socket: usize, bytes: usize, count: i32, flags: i32) -> i32 {
                if is_inherited() { fail(WOULD_BLOCK) } else { real(socket, bytes, count, flags) }
            }
            fn recvfrom(socket: usize, bytes: usize, count: i32, flags: i32, from: usize, length: usize) -> i32 {
                if is_inherited() { fail(WOULD_BLOCK) } else { real(socket, bytes, count, flags, from, length) }
            }
            fn WSARecv(
                socket: usize,
                pieces: usize,
                count: u32,
                got: usize,
                flags: usize,
                later: usize,
                done: usize,
            ) -> i32 {
                if is_inherited() { fail(WOULD_BLOCK) } else { real(socket, pieces, count, got, flags, later, done) }
            }
            fn WSARecvFrom(
                socket: usize,
                pieces: usize,
                count: u32,
                got: usize,
                flags: usize,
                from: usize,
                length: usize,
                later: usize,
                done: usize,
            ) -> i32 {
                if is_inherited() {
                    return fail(WOULD_BLOCK);
                }
                real(socket, pieces, count, got, flags, from, length, later, done)
            }
        })
    }
}
