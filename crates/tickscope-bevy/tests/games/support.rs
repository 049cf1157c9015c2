use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value as Json;
use tempfile::TempDir;

pub struct Game {
    pub folder: TempDir,
    example: &'static str,
    bugs: &'static str,
}

impl Game {
    pub fn with(bugs: &'static str) -> Self {
        Self { folder: tempfile::tempdir().expect("a folder"), example: "coin_run", bugs }
    }

    /// The small games of these names, in one app.
    pub fn of_cases(names: &'static str) -> Self {
        Self { example: "cases", ..Self::with(names) }
    }

    /// With its recording in `run.ron`.
    pub fn recorded(bugs: &'static str) -> Self {
        Self::with(bugs).and_recorded()
    }

    pub fn and_recorded(self) -> Self {
        let output = self.run("record run.ron");
        assert!(output.status.success(), "{}", text(&output.stderr));
        self
    }

    /// The same recording, with other code.
    pub fn changed(self, bugs: &'static str) -> Self {
        Self { bugs, ..self }
    }

    pub fn program(&self) -> PathBuf {
        let tests = std::env::current_exe().expect("a path");
        tests
            .ancestors()
            .nth(2)
            .expect("a target folder")
            .join("examples")
            .join(self.example)
            .with_extension(std::env::consts::EXE_EXTENSION)
    }

    pub fn command(&self, command: &str) -> Command {
        let mut game = Command::new(self.program());
        game.args(self.bugs.split_whitespace()).current_dir(&self.folder).env("RUST_BACKTRACE", "0");
        game.env("TICKSCOPE", command).env("TICKSCOPE_SOCKETS", self.folder.path().join("sockets"));
        game
    }

    pub fn run(&self, command: &str) -> Output {
        self.command(command).output().expect("the example, which a whole `cargo test` builds")
    }

    pub fn json(&self, command: &str) -> Json {
        let output = self.run(&format!("{command} --json"));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", text(&output.stderr)))
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().expect("a list")
}

pub fn has(json: &Json, part: &str) -> bool {
    json.to_string().contains(part)
}

/// Each finding and hint as its kind or cause, its first system and its field.
pub fn summary(report: &Json) -> Vec<String> {
    let line = |own: &Json| {
        let kind = own["cause"].as_str().or(own["finding"].as_str());
        [kind, own["names"][0].as_str(), own["field"].as_str()]
            .map(Option::unwrap_or_default)
            .join(" ")
            .trim()
            .to_owned()
    };
    let mut lines: Vec<String> = list(&report["findings"]).iter().chain(list(&report["hints"])).map(line).collect();
    lines.sort();
    lines
}
