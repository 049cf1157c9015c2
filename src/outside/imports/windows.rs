//! Hooks functions of Windows, so that the sandbox can keep a replay from writing files, for example. It overwrites
//! entries in the import tables of modules (the program and its DLLs) with the addresses of our replacements, the
//! `StandIn`s, each of which is given the original's address.

use std::ffi::CStr;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};

use super::StandIn;
use crate::windows::Module;

/// Makes `modules` call the stand-ins from now on, in place of the functions that they import by those names.
///
/// # Safety
/// Each stand-in must have the signature of the function that it replaces, and uphold that function's contract.
///
/// # Errors
/// If Windows does not let a table be changed.
pub unsafe fn redirect(modules: &[Module], stand_ins: &[StandIn]) -> io::Result<()> {
    // SAFETY: the caller vouches for the stand-ins.
    unsafe { change_tables(modules, |name, _| stand_ins.iter().find(|hook| hook.name.as_bytes() == name)) }
}

/// Like `redirect`, for a `library` whose functions are often imported by number, and so are known by their addresses.
///
/// # Safety
/// As for `redirect`.
pub unsafe fn redirect_by_address(modules: &[Module], library: &CStr, stand_ins: &[StandIn]) -> io::Result<()> {
    // SAFETY: the names end with a zero byte, and the caller vouches for the stand-ins.
    unsafe {
        let library = GetModuleHandleA(library.as_ptr().cast());
        if library.is_null() {
            return Ok(());
        }
        let address_of = |name: &str| Some(GetProcAddress(library, format!("{name}\0").as_ptr())? as usize);
        let replaced: Vec<Option<usize>> = stand_ins.iter().map(|hook| address_of(hook.name)).collect();
        change_tables(modules, |_, address| stand_ins.get(replaced.iter().position(|real| *real == Some(address))?))
    }
}

/// `stand_in_for` is given the name and the present address of each import.
///
/// # Safety
/// As for `redirect`.
unsafe fn change_tables<'a>(
    modules: &[Module],
    stand_in_for: impl Fn(&[u8], usize) -> Option<&'a StandIn>,
) -> io::Result<()> {
    for (name, place) in modules.iter().flat_map(|module| module.imports()) {
        // SAFETY: the place is an aligned word of a loaded module, which other threads only read. Its page may be
        // read-only, which an atomic access is not meant for.
        let present = unsafe { place.read() };
        let Some(stand_in) = stand_in_for(name, present) else { continue };
        // Only the first address is kept as the original, since a later one may be a stand-in already.
        let _ = stand_in.real.compare_exchange(0, present, Ordering::SeqCst, Ordering::SeqCst);
        let mut protection = 0;
        // SAFETY: the page only gains rights for a moment. It may hold code too, which other threads are running.
        unsafe {
            if VirtualProtect(place.cast(), size_of::<usize>(), PAGE_EXECUTE_READWRITE, &raw mut protection) == 0 {
                return Err(io::Error::last_os_error());
            }
            AtomicUsize::from_ptr(place).store(stand_in.address, Ordering::SeqCst);
            VirtualProtect(place.cast(), size_of::<usize>(), protection, &raw mut protection);
        }
    }
    Ok(())
}
