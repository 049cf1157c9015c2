//! Parses the text of a backtrace, and tells the game's own stack frames from those of libraries and of tickscope. A
//! report can then point at the line of the game that wrote a field or panicked, and not at one inside `Vec::push`.
//! `std::backtrace` offers only text, in which a line `3: game::update` is followed by `at src/main.rs:10:5`.

use std::path::Path;

use crate::error::Place;

/// One frame of a backtrace. A build with only line tables names functions without their paths, and a build without
/// debug information gives no files.
pub struct StackFrame<'a> {
    pub function: &'a str,
    /// The file, with the line and the column after colons.
    pub file: &'a str,
}

/// The frames of a backtrace, innermost first.
pub fn frames(backtrace: &str) -> Vec<StackFrame<'_>> {
    let lines: Vec<&str> = backtrace.lines().map(str::trim).chain([""]).collect();
    let frames = lines.array_windows().filter_map(|[line, next]| {
        let (_, function) = line.split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok())?;
        Some(StackFrame { function, file: next.strip_prefix("at ").unwrap_or_default() })
    });
    frames.collect()
}

impl StackFrame<'_> {
    /// Identifies its crate: by the path before `src`, or without a file by the first name in the function's path, as
    /// `game` in `<game::Ship as tickscope::Entity>::update`.
    pub fn origin(&self) -> &str {
        let by_name = || self.function.trim_start_matches(['<', '&']).split("::").next().unwrap_or_default();
        self.file.rsplit_once("src").map_or_else(by_name, |(folder, _)| folder)
    }

    pub fn is_of_the_standard_library(&self) -> bool {
        Path::new(self.file).starts_with("/rustc") || ["std", "core", "alloc", "__rustc"].contains(&self.origin())
    }

    /// Whether it is in this top-level module of tickscope. With `""`, whether it is anywhere in tickscope.
    pub fn is_in_module(&self, module: &str) -> bool {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
        self.function.trim_start_matches('<').starts_with(&format!("tickscope::{module}"))
            || std::path::absolute(self.file)
                .ok()
                .zip(std::path::absolute(folder).ok())
                .is_some_and(|(file, folder)| file.starts_with(folder))
    }

    /// The function's own name, without its path or its type arguments.
    pub fn name(&self) -> &str {
        let name = self.function.split_once("::<").map_or(self.function, |(name, _)| name);
        let name = if name.starts_with('<') { name } else { name.split('<').next().unwrap_or(name) };
        name.rsplit("::").next().unwrap_or(name)
    }

    /// Its place, if that is known and is in the game's own code.
    pub fn place_in_the_game(&self) -> Option<Place> {
        const LIBRARIES: [&str; 6] =
            ["/registry/src/", "/git/checkouts/", "/vendor/", "/rustlib/", "/rust/deps/", "tickscope-bevy/src/"];
        let absolute = std::path::absolute(self.file).ok()?.display().to_string().replace('\\', "/");
        if self.is_of_the_standard_library()
            || self.is_in_module("")
            || LIBRARIES.iter().any(|path| absolute.contains(path))
        {
            return None;
        }
        let (file, position) = self.file.split_once(".rs:")?;
        let (line, column) = position.split_once(':').unwrap_or((position, "1"));
        let file = format!("{}.rs", file.trim_start_matches("./").trim_start_matches(".\\")).into();
        Some(Place { file, line: line.parse().ok().filter(|line| *line > 0)?, column: column.parse().ok()? })
    }
}

/// The game's functions and places in a backtrace that `memory::watch` took at a store to a field, innermost first. It
/// ends at `make_the_watched_call`, which is where that called into the game.
pub fn of_a_store(backtrace: &str) -> Vec<(String, Place)> {
    let frames = frames(backtrace);
    let of_the_call = frames.iter().take_while(|frame| !frame.function.contains("make_the_watched_call"));
    of_the_call.filter_map(|frame| Some((frame.name().to_owned(), frame.place_in_the_game()?))).collect()
}
