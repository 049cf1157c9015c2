//! Speaks the editor's protocol, since the editor itself would bring a GUI into this package's build.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::support::{Game, has, list};

struct Editor {
    game: Child,
    stream: UnixStream,
    sent: u64,
    snapshot: Json,
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = (self.game.kill(), self.game.wait());
    }
}

impl Editor {
    fn attached(game: &Game, command: &str) -> Self {
        let child =
            game.command(command).env("TMPDIR", game.folder.path()).stderr(Stdio::null()).spawn().expect("the game");
        let connect = |_| {
            std::thread::sleep(Duration::from_millis(20));
            UnixStream::connect(std::fs::read_dir(game.folder.path().join("sockets")).ok()?.flatten().next()?.path())
                .ok()
        };
        let stream = (0..3000).find_map(connect).expect("a socket");
        let (mut editor, mut greeting) = (Self { game: child, stream, sent: 0, snapshot: Json::Null }, [0; 22]);
        editor.stream.set_read_timeout(Some(Duration::from_millis(500))).expect("a timeout");
        while editor.stream.read_exact(&mut greeting).is_err() {}
        editor.stream.write_all(&greeting).expect("a greeting");
        editor.say(&json!("Attach"));
        let rows = json!({ "start": 0, "end": 50 });
        let question = json!({ "owner": "camera", "path": "Transform" });
        editor.send(&json!({ "SetView": {
            "filter": "", "rows": rows, "selected": "camera", "question": question, "plots": [], "watches": [], "chart": [],
            "compare": false, "half_updated": false,
        }}));
        editor
    }

    fn say(&mut self, request: &Json) {
        let mut bytes = Vec::new();
        ciborium::into_writer(request, &mut bytes).expect("CBOR");
        self.stream
            .write_all(&[&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat())
            .expect("a game that listens");
    }

    fn send(&mut self, command: &Json) {
        self.sent += 1;
        self.say(&json!({ "Command": command }));
    }

    fn until(&mut self, is_done: impl Fn(&Json) -> bool) {
        let began = Instant::now();
        while self.snapshot["handled"] != self.sent || !is_done(&self.snapshot) {
            assert!(began.elapsed() < Duration::from_mins(5), "{}", self.snapshot);
            self.say(&json!("Ready"));
            let mut length = [0; 4];
            if self.stream.read_exact(&mut length).is_ok() {
                let reply: ciborium::Value =
                    ciborium::from_reader((&self.stream).take(u32::from_le_bytes(length).into())).expect("a reply");
                let reply = serde_json::to_value(reply).expect("plain data");
                let latest =
                    reply["News"].as_array().and_then(|news| news.iter().rev().find_map(|news| news.get("Snapshot")));
                self.snapshot = latest.unwrap_or(&self.snapshot).clone();
            }
        }
    }

    fn frame(&self) -> u64 {
        self.snapshot["moment"]["frame"].as_u64().expect("a frame")
    }
}

fn place_of(snapshot: &Json, system: &str) -> Option<usize> {
    snapshot["systems"].as_array()?.iter().position(|row| row["party"]["name"] == system)
}

#[test]
fn a_live_game_is_followed_paused_stepped_and_let_go() {
    let game = Game::with("live");
    let recorded =
        || std::fs::read_to_string(game.folder.path().join("run.ron")).unwrap().matches("Frame(").count() as u64;
    let mut editor = Editor::attached(&game, "record run.ron");
    editor.until(|snapshot| snapshot["is_live"] == true && snapshot["moment"]["frame"].as_u64() > Some(30));
    editor.send(&json!("Pause"));
    editor.until(|snapshot| snapshot["activity"] == "Paused");
    // Longer than the clamp, so that the pause would show if it counted.
    std::thread::sleep(Duration::from_secs(1));
    let paused_at = recorded();
    editor.send(&json!({ "Step": ["Frame", "Forward"] }));
    editor.until(|snapshot| snapshot["moment"]["frame"] == paused_at + 1);
    let schedule = |system: &str| &editor.snapshot["systems"][place_of(&editor.snapshot, system).unwrap()]["schedule"];
    assert_eq!([schedule("fall"), schedule("steer")], ["FixedUpdate", "Update"]);
    assert!(
        ["note_jump", "fall", "steer", "move_player", "follow_player"]
            .map(|system| place_of(&editor.snapshot, system))
            .is_sorted()
    );
    editor.send(&json!({ "Seek": { "frame": 20, "calls": 0, "lines": 0 } }));
    editor.until(|snapshot| snapshot["moment"]["frame"] == 20);
    assert_eq!(recorded(), paused_at + 1);
    editor.say(&json!("Leave"));
    while recorded() < paused_at + 10 {
        std::thread::sleep(Duration::from_millis(20));
    }
    let stepped = game.json(&format!("run run.ron --frames {}", paused_at + 1))["time"].as_f64().unwrap();
    assert!(stepped - game.json(&format!("run run.ron --frames {paused_at}"))["time"].as_f64().unwrap() < 0.249);
}

#[test]
fn a_replay_is_rewound_questioned_checked_and_mended() {
    let game = Game::recorded("camera-declared");
    let mut editor = Editor::attached(&game, "edit run.ron");
    for frame in [120, 40] {
        editor.send(&json!({ "Seek": { "frame": frame, "calls": 0, "lines": 0 } }));
        editor.until(|snapshot| snapshot["causes"]["list"][0]["frame"] == frame);
        assert_eq!(editor.frame(), frame);
    }
    let is_read_early = |snapshot: &Json| {
        let marks = list(&snapshot["chart"]["rows"]).iter().filter(|row| row["field"]["owner"] == "player");
        let reader = list(&snapshot["chart"]["columns"]).iter().position(|column| column["task"] == "follow_player");
        marks.into_iter().any(|row| row["marks"][reader.expect("its column").to_string()]["changed_by"].is_number())
    };
    assert!(
        is_read_early(&editor.snapshot)
            && has(&editor.snapshot["causes"], "game.rs")
            && has(&editor.snapshot["drawing"], "balloon")
    );
    editor.send(&json!("Check"));
    editor.until(|snapshot| snapshot["findings"]["list"][0]["kind"] == "stale-read");
    let edits = editor.snapshot["findings"]["list"][0]["fix"][1].clone();
    editor.send(&json!({ "Change": { "label": "the fix", "edits": edits, "reach": "Run" } }));
    editor.until(|snapshot| place_of(snapshot, "move_player") < place_of(snapshot, "follow_player"));
    assert!(!is_read_early(&editor.snapshot));
}
