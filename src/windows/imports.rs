//! Puts a function of ours in the place of one of the system's. A module calls another's functions through a table of their
//! addresses, so it is enough to change that table. No code is rewritten.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};

use super::Module;

/// How an import is recognised.
#[derive(Clone, Copy)]
pub enum Match {
    Name,
    /// By its address in this library, whose functions are often imported by number.
    AddressIn(&'static CStr),
}

/// One function and what takes its place. `redirect_imports!` makes these.
pub struct Redirection {
    /// The function's name, followed by a zero byte.
    pub name: &'static str,
    /// The address of our function.
    pub replacement: usize,
    /// Receives the address of the system's function.
    pub real: &'static AtomicUsize,
}

/// Has `modules` call the replacements from now on.
///
/// # Safety
/// Each replacement must have the signature of the function that it replaces, and keep that one's promises.
///
/// # Errors
/// If Windows does not let a table be changed.
pub unsafe fn redirect(modules: &[Module], how: Match, redirections: &[Redirection]) -> std::io::Result<()> {
    let address_of = |own: &Redirection| {
        let Match::AddressIn(library) = how else { return None };
        // SAFETY: both names end with a zero byte.
        unsafe {
            let library = Some(GetModuleHandleA(library.as_ptr().cast())).filter(|library| !library.is_null())?;
            GetProcAddress(library, own.name.as_ptr()).map(|function| function as usize)
        }
    };
    let wanted: Vec<_> =
        redirections.iter().map(|own| (own.name.trim_end_matches('\0').as_bytes(), address_of(own), own)).collect();
    for (name, place) in modules.iter().flat_map(|module| module.imports()) {
        // SAFETY: the place is an aligned word of a loaded module, which other threads only read.
        let address = unsafe { AtomicUsize::from_ptr(place) };
        // SAFETY: as above. The page may be read-only, which an atomic access is not meant for.
        let present = unsafe { place.read() };
        let found =
            wanted.iter().find(|own| if let Match::Name = how { own.0 == name } else { own.1 == Some(present) });
        let Some((.., redirection)) = found else { continue };
        let _ = redirection.real.compare_exchange(0, present, Ordering::SeqCst, Ordering::SeqCst);
        let mut protection = 0;
        // SAFETY: the page only gains rights for a moment. It may hold code too, which other threads are running.
        unsafe {
            if VirtualProtect(place.cast(), size_of::<usize>(), PAGE_EXECUTE_READWRITE, &raw mut protection) == 0 {
                return Err(std::io::Error::last_os_error());
            }
            address.store(redirection.replacement, Ordering::SeqCst);
            VirtualProtect(place.cast(), size_of::<usize>(), protection, &raw mut protection);
        }
    }
    Ok(())
}

/// Has some modules call the given functions in place of the system's functions of the same names. In each body, the name
/// between bars is the system's function. Like `redirect`, it needs an `unsafe` block, and it gives an `io::Result`.
#[doc(hidden)]
#[macro_export]
macro_rules! redirect_imports {
    ($modules:expr, $how:expr, |$real:ident| {
        $(fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty $body:block)*
    }) => {
        $crate::windows::redirect($modules, $how, &[$({
            static REAL: ::std::sync::atomic::AtomicUsize = ::std::sync::atomic::AtomicUsize::new(0);
            #[allow(unused_unsafe, unused_variables, reason = "a body need not call the system's function")]
            unsafe extern "system" fn replacement($($argument: $type),*) -> $result {
                // SAFETY: `redirect` stores the address before anything can call this function.
                unsafe {
                    let $real = ::std::mem::transmute::<usize, unsafe extern "system" fn($($type),*) -> $result>(
                        REAL.load(::std::sync::atomic::Ordering::Relaxed),
                    );
                    $body
                }
            }
            $crate::windows::Redirection {
                name: concat!(stringify!($name), "\0"),
                replacement: replacement as *const () as usize,
                real: &REAL,
            }
        }),*])
    };
}
