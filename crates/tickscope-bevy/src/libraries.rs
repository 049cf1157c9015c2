//! Tells the crates of the user's workspace from the libraries that they depend on, so that a report blames the game's
//! own systems and not those of, say, a physics plugin.
//!
//! An executable holds the path of each source file that can panic or write a component. Cargo gives the compiler
//! relative paths for the workspace's files, and absolute ones for all others. So this searches the running executable
//! for absolute paths, such as `/home/u/.cargo/registry/src/index/avian2d-0.4.0/src/lib.rs`, and needs no Cargo at
//! hand.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use object::{BinaryFormat, Object, ObjectSection, ReadCache, SectionKind};
use rustc_hash::FxHashSet;

use crate::bevy_version;

static LIBRARIES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
    let mut names = read_from(&this_program()).unwrap_or_default();
    // A game may share its name with one of its indirect dependencies.
    if let Some(program) = std::env::current_exe().ok().as_deref().and_then(Path::file_stem) {
        names.remove(&crate_name(program));
    }
    names
});

/// The file of the running program. On Linux this still works after Cargo has built a new one in its place.
pub fn this_program() -> PathBuf {
    if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe().unwrap_or_default() }
}

/// Whether the crate `name` is a library, and so outside the user's workspace.
pub fn has_crate(name: &str) -> bool {
    LIBRARIES.contains(name)
}

/// Whether a source file, as the compiler names it, is outside the user's workspace.
pub fn has_file(path: &str) -> bool {
    library_of(path).is_some_and(|name| has_crate(&name) || bevy_version::has_crate(&name))
}

fn read_from(program: &Path) -> Option<FxHashSet<String>> {
    let file = ReadCache::new(File::open(program).ok()?);
    let program = object::File::parse(&file).ok()?;
    let mut names = FxHashSet::default();
    for section in program.sections() {
        if matches!(section.kind(), SectionKind::ReadOnlyData | SectionKind::ReadOnlyString) {
            let constants = section.data().ok()?;
            if program.format() == BinaryFormat::Pe {
                names.extend(source_files_by_reference(constants, section.address()).filter_map(library_of));
            } else {
                names.extend(source_files(constants).filter_map(library_of));
            }
        }
    }
    Some(names)
}

/// The paths of source files among a program's constants, without their `.rs`. Each lies between two zero bytes.
fn source_files(constants: &[u8]) -> impl Iterator<Item = &str> {
    memchr::memmem::find_iter(constants, b".rs\0").filter_map(|end| {
        let start = memchr::memrchr(0, &constants[..end]).map_or(0, |zero| zero + 1);
        str::from_utf8(&constants[start..end]).ok()
    })
}

/// The same for Windows, where nothing marks the start of a path. Instead this looks for a `&str` that points to one,
/// which is an address followed by a length. The constants are loaded at `address`.
fn source_files_by_reference(constants: &[u8], address: u64) -> impl Iterator<Item = &str> {
    constants.as_chunks().0.array_windows().filter_map(move |[start, length]| {
        let start = usize::try_from(u64::from_le_bytes(*start).checked_sub(address)?).ok()?;
        let path = constants.get(start..)?.get(..=usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
        str::from_utf8(path.strip_suffix(b".rs\0")?).ok()
    })
}

/// The name of the library that a source file belongs to, which is that of the folder around its `src`.
fn library_of(path: &str) -> Option<String> {
    if !Path::new(path).has_root() {
        return None;
    }
    let folders: Vec<&OsStr> = Path::new(path)
        .components()
        .filter_map(|part| if let Component::Normal(folder) = part { Some(folder) } else { None })
        .collect();
    match folders[..folders.iter().rposition(|folder| *folder == "src")?] {
        // Cargo keeps a repository in `checkouts/NAME-HASH/REVISION`.
        [.., checkouts, repository, _] if checkouts == "checkouts" => Some(crate_name(repository)),
        [.., package] => Some(crate_name(package)),
        [] => None,
    }
}

/// Takes the version or the hash off the name of a folder or a program, and spells the rest as Rust code does.
fn crate_name(folder: &OsStr) -> String {
    const HASH_DIGITS: usize = 16;
    let is_suffix = |word: &str| {
        word.contains('.') || (word.len() == HASH_DIGITS && word.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    folder.to_string_lossy().split('-').take_while(|word| !is_suffix(word)).collect::<Vec<&str>>().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_goes_by_its_folder() {
        let cases = [
            (
                "/home/u/.cargo/registry/src/index-19/leafwing-input-manager-0.21.0/src/a",
                Some("leafwing_input_manager"),
            ),
            ("/home/u/.cargo/registry/src/index-19/rapier2d-0.35.0-glamx0.2/src/a/b", Some("rapier2d")),
            ("/home/u/.cargo/git/checkouts/bevy_tnua-0123456789abcdef/1a2b3c4/src/lib", Some("bevy_tnua")),
            ("/home/u/.cargo/git/checkouts/avian-0123456789abcdef/1a2b3c4/crates/avian2d/../../src/a", Some("avian2d")),
            ("/home/u/game/../tweening/src/lib", Some("tweening")),
            ("crates/enemies/src/lib", None),
            ("src/main", None),
        ];
        for (path, library) in cases {
            assert_eq!(library_of(path).as_deref(), library, "{path}");
        }
    }

    #[test]
    fn a_path_is_found_by_its_reference_whatever_stands_before_it() {
        let references = [1001_u64, 22, 1000, 5].map(u64::to_le_bytes).concat();
        let constants = [&b"/crates/foes/src/lib.rs\0"[..], &references].concat();
        assert_eq!(source_files_by_reference(&constants, 1000).collect::<Vec<_>>(), ["crates/foes/src/lib"]);
    }

    #[test]
    fn this_program_names_its_own_libraries() {
        assert!(has_crate("bevy_ecs") && has_crate("ron") && !has_crate("tickscope_bevy"));
    }
}
