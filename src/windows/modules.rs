//! Reads the PE headers of the running program and its DLLs. The sandbox needs their import tables, to hook the
//! functions with which a replay could write files. Rewinding a Bevy game restores a snapshot of its memory, which
//! needs the addresses of their statics and thread-locals.

use std::ffi::CStr;
use std::ops::Range;
use std::path::PathBuf;

use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_DIRECTORY_ENTRY, IMAGE_DIRECTORY_ENTRY_IMPORT, IMAGE_DIRECTORY_ENTRY_TLS, IMAGE_NT_HEADERS64,
    IMAGE_SCN_MEM_WRITE, IMAGE_SECTION_HEADER,
};
use windows_sys::Win32::System::LibraryLoader::GetModuleFileNameW;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemServices::{IMAGE_DOS_HEADER, IMAGE_IMPORT_DESCRIPTOR, IMAGE_TLS_DIRECTORY64};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// The program or a library, by the address at which it is loaded.
#[derive(Clone, Copy)]
pub struct Module(usize);

impl Module {
    /// All that are loaded. The program is the first.
    pub fn all() -> Vec<Self> {
        let (mut modules, mut bytes) = (vec![0_usize; 4096], 0);
        let room = size_of_val(&modules[..]) as u32;
        // SAFETY: the buffer has the room that is stated.
        unsafe { K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr().cast(), room, &raw mut bytes) };
        modules.into_iter().take(bytes as usize / size_of::<usize>()).map(Self).collect()
    }

    /// The program, and the libraries that Rust links to it in a build with dynamic linking.
    pub fn of_the_game() -> Vec<Self> {
        let is_rust = |name: String| name.starts_with("std-") || name.contains("dylib");
        let all = Self::all().into_iter().enumerate();
        all.filter(|(nth, module)| *nth == 0 || is_rust(module.name())).map(|(_, module)| module).collect()
    }

    fn name(self) -> String {
        let mut path = [0_u16; 1024];
        // SAFETY: the buffer has the room that is stated.
        let length = unsafe { GetModuleFileNameW(self.0 as _, path.as_mut_ptr(), path.len() as u32) };
        let path = PathBuf::from(String::from_utf16_lossy(&path[..length as usize]));
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// # Safety
    /// The module's headers must say that a `T` is at this offset.
    unsafe fn read<T>(self, offset: usize) -> T {
        // SAFETY: the caller vouches for the place.
        unsafe { ((self.0 + offset) as *const T).read_unaligned() }
    }

    /// The main header, and its offset.
    fn header(self) -> (IMAGE_NT_HEADERS64, usize) {
        // SAFETY: every module begins with the one header, which leads to the other.
        unsafe {
            let offset = self.read::<IMAGE_DOS_HEADER>(0).e_lfanew as usize;
            (self.read(offset), offset)
        }
    }

    /// The offset of one of the module's tables, if it has that one.
    fn table(self, which: IMAGE_DIRECTORY_ENTRY) -> Option<usize> {
        let offset = self.header().0.OptionalHeader.DataDirectory[usize::from(which)].VirtualAddress;
        (offset != 0).then_some(offset as usize)
    }

    /// Each imported function's name, which is empty if it is imported by ordinal, and the slot that holds its address.
    pub(crate) fn imports(self) -> Vec<(&'static [u8], *mut usize)> {
        /// Each name is preceded by a hint of two bytes.
        const BEFORE_A_NAME: usize = 2;
        let mut imports = Vec::new();
        let Some(table) = self.table(IMAGE_DIRECTORY_ENTRY_IMPORT) else { return imports };
        // SAFETY: the table of libraries and each one's lists end with zeroes, and nothing is read past those.
        unsafe {
            let libraries = (table..).step_by(size_of::<IMAGE_IMPORT_DESCRIPTOR>());
            let libraries = libraries.map(|offset| self.read::<IMAGE_IMPORT_DESCRIPTOR>(offset));
            for library in libraries.take_while(|library| library.FirstThunk != 0) {
                let (names, addresses) = (library.Anonymous.OriginalFirstThunk as usize, library.FirstThunk as usize);
                for at in (0..).step_by(size_of::<usize>()).take_while(|at| self.read::<usize>(addresses + at) != 0) {
                    // An import by ordinal has its top bit set, and so reads as negative.
                    let name = (names != 0).then(|| self.read::<isize>(names + at)).filter(|offset| *offset > 0);
                    let name = name.map(|offset| CStr::from_ptr((self.0 + offset as usize + BEFORE_A_NAME) as _));
                    imports.push((name.unwrap_or_default().to_bytes(), (self.0 + addresses + at) as *mut usize));
                }
            }
        }
        imports
    }

    /// The addresses of its static variables.
    pub fn statics(self) -> Vec<Range<usize>> {
        let (header, offset) = self.header();
        let first = offset
            + std::mem::offset_of!(IMAGE_NT_HEADERS64, OptionalHeader)
            + usize::from(header.FileHeader.SizeOfOptionalHeader);
        let section = |offset: usize| {
            // SAFETY: the headers of the sections follow the main one, and each field of the union is the same number.
            let (section, size) = unsafe {
                let section = self.read::<IMAGE_SECTION_HEADER>(offset);
                (section, section.Misc.VirtualSize as usize)
            };
            let start = self.0 + section.VirtualAddress as usize;
            (section.Characteristics & IMAGE_SCN_MEM_WRITE != 0).then_some(start..start + size)
        };
        let sections = (first..).step_by(size_of::<IMAGE_SECTION_HEADER>());
        sections.take(header.FileHeader.NumberOfSections.into()).filter_map(section).collect()
    }

    /// The addresses of this thread's copy of the thread-local variables that the module's linker has laid out.
    #[cfg(target_arch = "x86_64")]
    pub fn thread_locals(self) -> Option<Range<usize>> {
        // SAFETY: the loader has filled in the table, and has given each thread a list of blocks, by the index that the
        // table leads to. Compiled code finds that list at the same place.
        unsafe {
            let table = self.read::<IMAGE_TLS_DIRECTORY64>(self.table(IMAGE_DIRECTORY_ENTRY_TLS)?);
            let blocks: *const usize;
            std::arch::asm!("mov {}, gs:[0x58]", out(reg) blocks, options(nostack, readonly, preserves_flags));
            let start = blocks.add((table.AddressOfIndex as *const u32).read() as usize).read();
            let size = table.EndAddressOfRawData - table.StartAddressOfRawData + u64::from(table.SizeOfZeroFill);
            Some(start..start + size as usize)
        }
    }
}
