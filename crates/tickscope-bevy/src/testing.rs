//! Runs `check` from `cargo test`. A replay is a process of the game's own program, so the test starts that program.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// A check of one recording, for an integration test.
///
/// ```no_run
/// # macro_rules! env { ($name:literal) => { "" } }
/// tickscope_bevy::Check::new(env!("CARGO_BIN_EXE_my_game"), "tests/level1.ron")
///     .allow("stale-read:draw_trail")
///     .assert_no_findings();
/// ```
#[derive(Debug)]
#[must_use = "nothing is checked until `assert_no_findings` is called"]
pub struct Check {
    game: Command,
    words: Vec<String>,
}

impl Check {
    /// `program` is the game's executable, and `recording` a file that `TICKSCOPE="record FILE"` has written.
    pub fn new(program: impl AsRef<OsStr>, recording: impl AsRef<Path>) -> Self {
        Self { game: Command::new(program), words: vec!["check".into(), recording.as_ref().display().to_string()] }
    }

    /// Gives the game an argument, as it had when it was recorded.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.game.arg(argument);
        self
    }

    /// Silences a finding that is intended, as `--allow` does.
    pub fn allow(mut self, finding_and_names: &str) -> Self {
        self.words.extend(["--allow".into(), finding_and_names.into()]);
        self
    }

    /// Checks the recording with the game's present code. Hints, and what could not be tested, do not fail it.
    ///
    /// # Panics
    /// With the report, if there is a finding, if the game fails, or if the recording cannot be read.
    #[track_caller]
    pub fn assert_no_findings(mut self) {
        let command = tickscope::cli::splitting::join(self.words.iter().map(String::as_str));
        match self.game.env("TICKSCOPE", command).output() {
            Ok(output) => {
                let [report, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
                assert!(output.status.success(), "{report}{errors}");
                // A program that never calls `wrap` would pass by ending, with nothing checked.
                assert!(report.contains("No findings"), "the game printed no report; does it call `wrap`?\n{errors}");
            }
            Err(cause) => panic!("cannot start {}: {cause}", self.game.get_program().display()),
        }
    }
}
