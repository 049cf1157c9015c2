//! Keeps a command's output from overwriting a file that the user would miss, as `tickscope run --record level.ron`
//! would replace a hand-written level with a recording. Commands ask here before they start their work, and `--force`
//! overrides the refusal. OUT is the output path, as `--help` calls it.

use std::path::Path;

use clap::Args;

use crate::error::{Error, Result};
use crate::file_type::FileType;
use crate::files::is_same_file;

#[derive(Args, Clone, Copy)]
pub struct OverwriteArguments {
    /// Replace OUT whatever it holds
    #[arg(long)]
    force: bool,
}

impl OverwriteArguments {
    /// Refuses if `out` holds another type of file than `written`. `writer` is the flag or command to name in the
    /// error.
    pub fn only_type(self, writer: &str, out: &Path, written: FileType) -> Result<()> {
        match FileType::at(out) {
            Some(found) if found != written => self.refuse(writer, out, &format!("is {found}, not {written}")),
            _ => Ok(()),
        }
    }

    /// Refuses if `out` holds any file other than `input`, the one that `writer` has read.
    pub fn only_input(self, writer: &str, out: &Path, input: &Path) -> Result<()> {
        if FileType::at(out).is_none() || is_same_file(out, input) {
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

/// Refuses two flags that name the same output file. Only the second output would be left, so `--force` does not help.
pub fn require_distinct(first: (&str, Option<&Path>), second: (&str, Option<&Path>)) -> Result<()> {
    match (first, second) {
        ((first, Some(a)), (second, Some(b))) if is_same_file(a, b) => {
            Err(Error::input(format!("`{first}` and `{second}` name the same file; give each its own")))
        }
        _ => Ok(()),
    }
}
