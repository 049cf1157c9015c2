//! Formats a line of a Rust source file with its neighbours and a caret, as rustc does, for `check` and `why` to print.

use crate::error::Place;
use crate::files;

/// The lines to print for `place`. There are none if it is not in a Rust file that can be found.
pub fn around(place: &Place) -> Vec<String> {
    let file = files::find_source(&place.file, None).filter(|file| file.extension() == Some("rs".as_ref()));
    let Some(source) = file.and_then(|file| files::read(&file).ok()) else { return Vec::new() };
    let width = (place.line + 1).to_string().len().max(2);
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(source.text.lines()).filter(|(number, _)| place.line.abs_diff(*number) <= 1) {
        lines.push(format!("{number:>width$} | {}", line.replace('\t', "    ")).trim_end().to_owned());
        if number == place.line {
            let before = line.chars().take(place.column.saturating_sub(1));
            let indent: usize = before.map(|letter| if letter == '\t' { 4 } else { 1 }).sum();
            lines.push(format!("{:width$} | {:indent$}^", "", ""));
        }
    }
    lines
}
