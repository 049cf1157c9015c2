//! Runs the built program.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_tickscope"))
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn lines(&self, status: i32) -> Vec<Json> {
        assert_eq!(self.status, status, "{self:?}");
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self, status: i32) -> Json {
        self.lines(status).remove(0)
    }

    #[track_caller]
    pub fn fails_with(&self, status: i32, parts: &[&str]) {
        assert_eq!(self.status, status, "{self:?}");
        for part in parts {
            assert!(self.err.contains(part), "no {part:?} in {:?}", self.err);
        }
    }
}

/// `flags` are split at spaces; `more` are passed as they are.
pub fn call(command: &str, scene: &Path, flags: &str, more: &[&dyn AsRef<OsStr>]) -> Ran {
    let output = program().arg(command).arg(scene).args(flags.split_whitespace()).args(more).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
}

#[track_caller]
pub fn run(scene: &Path, pace: &str) -> Json {
    call("run", scene, pace, &[&"--json"]).json(0)
}

#[track_caller]
pub fn trace(scene: &Path, pace: &str) -> Vec<Json> {
    call("trace", scene, pace, &[&"--json"]).lines(0)
}

pub fn findings(scene: &Path) -> Vec<Json> {
    list(&report(scene, "")["findings"]).to_vec()
}

pub fn report(scene: &Path, flags: &str) -> Json {
    let ran = call("check", scene, flags, &[&"--json"]);
    let report = ran.json(ran.status.min(1));
    assert_eq!(ran.status, i32::from(!list(&report["findings"]).is_empty()), "{ran:?}");
    report
}

/// The findings, and then the hints.
pub fn reports(scene: &Path, flags: &str) -> Vec<Json> {
    let report = report(scene, flags);
    [list(&report["findings"]), list(&report["hints"])].concat()
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// `name.field` is a value, `#Kind` a count, and a bare name null once the entity is gone.
pub fn lookup(result: &Json, key: &str) -> Json {
    let entities = list(&result["entities"]);
    if let Some(kind) = key.strip_prefix('#') {
        return entities.iter().filter(|entity| entity["kind"] == kind).count().into();
    }
    let mut steps = key.split('.');
    let name = steps.next().unwrap();
    let state = entities.iter().find(|entity| entity["name"] == name).map_or(&Json::Null, |entity| &entity["state"]);
    steps.fold(state, |value, step| &value[step]).clone()
}

#[track_caller]
pub fn assert_close(got: &Json, want: &Json, context: &dyn std::fmt::Debug) {
    let close = got.as_f64().zip(want.as_f64()).map_or(got == want, |(a, b)| (a - b).abs() <= 1e-6 * b.abs().max(1.0));
    assert!(close, "{context:?}: got {got}, want {want}");
}

/// A folder that is removed when the test ends.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// A scene with one scripted entity, `it`.
    pub fn script(&self, code: &str, state: &str) -> PathBuf {
        let entity = format!(r#"(name: "it", kind: "It", state: ({state}))"#);
        self.file("s.ron", format!("(scripts: {{\"It\": r##\"{code}\"##}}, entities: [{entity}])"))
    }
}

pub fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// Seeded random choices.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }
}
