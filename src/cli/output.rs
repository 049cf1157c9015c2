//! Writes the commands' output and progress bars to standard output and standard error. Control codes in a user's text
//! are escaped on the way, so that they cannot act on the terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value as Json;

use super::exit::{BAD_INPUT, Stop};
use crate::words;

/// Buffered standard output. Call `finish` to flush it and learn of any error.
pub struct Out(BufWriter<StdoutLock<'static>>);

impl Out {
    pub fn lock() -> Self {
        Self(BufWriter::new(io::stdout().lock()))
    }

    pub fn line(&mut self, text: impl Display) -> Result<(), Stop> {
        Ok(writeln!(self.0, "{}", words::printable(&text.to_string()))?)
    }

    /// Prints text of several lines. Any newline in a user's text must have been escaped already.
    pub fn lines(&mut self, text: impl Display) -> Result<(), Stop> {
        text.to_string().lines().try_for_each(|line| self.line(line))
    }

    pub fn json(&mut self, value: &Json) -> Result<(), Stop> {
        Ok(writeln!(self.0, "{}", json_text(value))?)
    }

    /// Prints the object `head`, which must not be empty, with one more key. That key's list is written an item at a
    /// time, since it may be huge.
    pub fn json_with_list(&mut self, head: &Json, key: &str, items: impl Iterator<Item = Json>) -> Result<(), Stop> {
        let head = json_text(head);
        write!(self.0, "{},\"{key}\":[", &head[..head.len() - 1])?;
        for (index, item) in items.enumerate() {
            write!(self.0, "{}{}", if index == 0 { "" } else { "," }, json_text(&item))?;
        }
        Ok(writeln!(self.0, "]}}")?)
    }

    pub fn finish(mut self) -> Result<(), Stop> {
        Ok(self.0.flush()?)
    }
}

/// The JSON as text, with all control codes escaped. JSON itself escapes only those below a space, but a terminal acts
/// on others too.
fn json_text(value: &Json) -> String {
    let text = value.to_string();
    let escaped = |c: char| if words::is_unprintable(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    if text.contains(words::is_unprintable) { text.chars().map(escaped).collect() } else { text }
}

/// Prints a line to standard error.
pub fn say(text: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "{}", words::printable(&text.to_string()));
}

/// Prints a line such as "warning: …" to standard error.
pub fn note(level: &str, text: impl Display) {
    say(format_args!("{level}: {text}"));
}

/// Prints help, the version or a usage error, and returns the exit status.
pub fn usage(error: &clap::Error) -> u8 {
    if !error.use_stderr() {
        let _ = error.print();
        return 0;
    }
    let mut text = error.render().to_string();
    // The message has several lines, and quotes the argument that is at fault.
    for (_, quoted) in error.context() {
        if let clap::error::ContextValue::String(quoted) = quoted {
            text = text.replace(quoted, &words::printable(quoted));
        }
    }
    text.trim_end().lines().for_each(say);
    BAD_INPUT
}

/// A bar that shows only at a terminal, and only once the work has gone on for a while.
pub struct ProgressLine {
    bar: ProgressBar,
    /// When to show the bar, or `None` if it is shown already or never will be.
    due: Option<Instant>,
}

impl ProgressLine {
    /// A bar labelled `what` that counts up to `total`. It never shows unless `wanted` is true.
    pub fn new(what: &str, total: u64, wanted: bool) -> Self {
        /// For quicker work, a bar would only flicker.
        const PATIENCE: Duration = Duration::from_millis(500);
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
            .with_style(style)
            .with_message(what.to_owned());
        Self { bar, due: (wanted && io::stderr().is_terminal()).then(|| Instant::now() + PATIENCE) }
    }

    pub fn set(&mut self, done: u64) {
        if self.due.take_if(|due| Instant::now() >= *due).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(done);
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// Prints a line to standard error, above the bar.
    pub fn say(&self, text: impl Display) {
        self.above(|| say(text));
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
