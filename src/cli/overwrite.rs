//! Refuses an OUT that would cost the user a file. Commands ask here before they start their work.

use std::path::Path;

use clap::Args;

use crate::error::{Error, Result};
use crate::file_sort::FileSort;
use crate::files::is_same_file;

#[derive(Args, Clone, Copy)]
pub struct OverwriteArguments {
    /// Replace OUT whatever it holds
    #[arg(long)]
    force: bool,
}

impl OverwriteArguments {
    /// `writer`, a flag or a command, may replace only a file of the sort that it writes.
    pub fn only_sort(self, writer: &str, out: &Path, written: FileSort) -> Result<()> {
        match FileSort::at(out) {
            Some(found) if found != written => self.refuse(writer, out, &format!("is {found}, not {written}")),
            _ => Ok(()),
        }
    }

    /// `writer` may replace only the file that it has read.
    pub fn only_input(self, writer: &str, out: &Path, input: &Path) -> Result<()> {
        if FileSort::at(out).is_none() || is_same_file(out, input) {
            return Ok(());
        }
        self.refuse(writer, out, &format!("is not the file that is checked, {}", input.display()))
    }

    /// An error unless `--force` is given. `reason` completes "OUT, which …".
    pub fn refuse(self, writer: &str, out: &Path, reason: &str) -> Result<()> {
        if self.force {
            return Ok(());
        }
        let out = out.display();
        Err(Error::input(format!(
            "`{writer}` would replace {out}, which {reason}; give another name, or add `--force` to replace it"
        )))
    }
}

/// Of two outputs in one file only the second would be left, which not even `--force` can mean.
pub fn require_distinct(first: (&str, Option<&Path>), second: (&str, Option<&Path>)) -> Result<()> {
    match (first, second) {
        ((first, Some(a)), (second, Some(b))) if is_same_file(a, b) => {
            Err(Error::input(format!("`{first}` and `{second}` name the same file; give each its own")))
        }
        _ => Ok(()),
    }
}
