//! Hooks functions of the C library on macOS, so that the sandbox can keep a replay from writing files. It reads the
//! Mach-O headers of each loaded image (the program or a library) to find its pointers to imported functions, and
//! points those at our replacements, the `StandIn`s.

use std::ffi::{CStr, c_char};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use object::macho::{self, MachHeader64};
use object::read::macho::{MachHeader, Nlist, Section, Segment};
use object::{NativeEndian, SymbolIndex};

use super::StandIn;

type Header = MachHeader64<NativeEndian>;

unsafe extern "C" {
    fn _dyld_image_count() -> u32;
    fn _dyld_get_image_name(index: u32) -> *const c_char;
    fn _dyld_get_image_header(index: u32) -> *const Header;
    fn _dyld_get_image_vmaddr_slide(index: u32) -> usize;
}

/// The name of each function that an image imports, and the address of the pointer to it, before the loader's slide.
/// `commands` is the start of the image. `tables` is given the address, file offset and size of the segment with the
/// symbol tables, and returns a slice that can be indexed by file offsets.
fn imports<'a>(
    commands: &'a [u8],
    tables: impl Fn(usize, usize, usize) -> &'a [u8],
) -> object::Result<Vec<(&'a [u8], usize)>> {
    let (mut data, mut symbols, mut indirect) = (&[][..], None, None);
    let mut sections: Vec<&macho::Section64<NativeEndian>> = Vec::new();
    for command in Header::parse(commands, 0)?.load_commands(NativeEndian, commands, 0)? {
        let command = command?;
        symbols = symbols.or(command.symtab()?);
        indirect = indirect.or(command.dysymtab()?);
        if let Some((segment, rest)) = command.segment_64()? {
            sections.extend(segment.sections(NativeEndian, rest)?);
            if segment.name() == b"__LINKEDIT" {
                let (offset, size) = segment.file_range(NativeEndian);
                data = tables(segment.vmaddr(NativeEndian) as usize, offset as usize, size as usize);
            }
        }
    }
    let (Some(symbols), Some(indirect)) = (symbols, indirect) else { return Ok(Vec::new()) };
    let (symbols, indirect) =
        (symbols.symbols::<Header, _>(NativeEndian, data)?, indirect.indirect_symbols(NativeEndian, data)?);
    let mut imports = Vec::new();
    for section in sections {
        if [macho::S_LAZY_SYMBOL_POINTERS, macho::S_NON_LAZY_SYMBOL_POINTERS]
            .contains(&section.section_type(NativeEndian))
        {
            let places = (section.addr(NativeEndian) as usize..).step_by(size_of::<usize>());
            for (index, place) in section.indirect_symbols(NativeEndian, indirect)?.iter().zip(places) {
                // A pointer to something of the image's own has no symbol.
                if let Some(index) = index.get(NativeEndian).index() {
                    let symbol = symbols.symbol(SymbolIndex(index as usize))?;
                    imports.push((symbol.name(NativeEndian, symbols.strings())?, place));
                }
            }
        }
    }
    Ok(imports)
}

/// Makes the program, and each library that is not part of macOS, call the stand-ins from now on.
///
/// # Safety
/// Each stand-in must have the signature of the function that it replaces.
pub unsafe fn redirect(stand_ins: &[StandIn]) -> io::Result<()> {
    // SAFETY: the loader describes images that are mapped, with their load commands after the header, and their
    // segments in order. A pointer is an aligned word in a page of data, which other threads only read. The names end
    // with a zero byte.
    unsafe {
        for StandIn { name, real, .. } in stand_ins {
            real.store(libc::dlsym(libc::RTLD_NEXT, format!("{name}\0").as_ptr().cast()) as usize, Ordering::SeqCst);
        }
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        for image in 0.._dyld_image_count() {
            let path = CStr::from_ptr(_dyld_get_image_name(image)).to_bytes();
            if path.starts_with(b"/usr/lib/") || path.starts_with(b"/System/") {
                continue;
            }
            let (header, slide) = (_dyld_get_image_header(image), _dyld_get_image_vmaddr_slide(image));
            let length = size_of::<Header>() + (*header).sizeofcmds(NativeEndian) as usize;
            let tables = |address: usize, offset: usize, size: usize| {
                std::slice::from_raw_parts((address.wrapping_add(slide) - offset) as *const u8, offset + size)
            };
            let commands = std::slice::from_raw_parts(header.cast(), length);
            for (symbol, place) in imports(commands, tables).map_err(io::Error::other)? {
                let is_named = |hook: &&StandIn| symbol.strip_prefix(b"_") == Some(hook.name.as_bytes());
                let Some(stand_in) = stand_ins.iter().find(is_named) else { continue };
                let place = place.wrapping_add(slide);
                if libc::mprotect((place / page * page) as _, page, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                    return Err(io::Error::last_os_error());
                }
                AtomicUsize::from_ptr(place as _).store(stand_in.address, Ordering::SeqCst);
            }
        }
    }
    Ok(())
}
