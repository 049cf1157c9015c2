use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value as Json;
use tempfile::TempDir;

pub struct Game {
    pub folder: TempDir,
    bugs: &'static str,
}

impl Game {
    pub fn with(bugs: &'static str) -> Self {
        Self { folder: tempfile::tempdir().expect("a folder"), bugs }
    }

    /// With its recording in `run.ron`.
    pub fn recorded(bugs: &'static str) -> Self {
        let game = Self::with(bugs);
        assert!(game.run("record run.ron").status.success());
        game
    }

    /// The same recording, with other code.
    pub fn changed(self, bugs: &'static str) -> Self {
        Self { bugs, ..self }
    }

    pub fn command(&self, command: &str) -> Command {
        let tests = std::env::current_exe().expect("a path");
        let example: PathBuf = tests.ancestors().nth(2).expect("a target folder").join("examples/coin_run");
        let mut game = Command::new(example);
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
