//! The whole editor without a display: widgets are found by label, and the real simulation thread runs behind them.

mod attaching;
mod authoring;
mod editing;
mod files;
mod other_engine;
mod pictures;
mod questions;
mod running;
mod source;
mod speed;
mod state;
mod timeline;
mod window;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, Pos2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use tempfile::TempDir;

use crate::debugger::{Inspected, Snapshot};
use crate::editor::app::Editor;
use crate::editor::model::{ConfigFolder, DocumentSource, EXAMPLES, Loaded, Pane};
use crate::sim::Kinds;
use crate::value::Value;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_mins(1);

/// The player moves 1 in each frame, and the camera is a frame behind.
const LAG: &str = r#"// A camera that lags.
Scene(
    clock: (fps: 50),
    scripts: {
        "Player": "fn update(dt) { this.x += this.speed * dt; }",
        "Follow": "fn run(dt) { let camera = get(\"camera\"); camera.x = get(\"player\").x; }",
        "Camera": "",
    },
    tasks: [(name: "follow", kind: "Follow", sort: 8)], // too early
    entities: [
        (name: "player", kind: "Player", state: (x: 0.0, speed: 50.0)),
        (name: "camera", kind: "Camera", state: (x: 0.0)),
    ],
)
"#;

fn example(file: &str) -> &'static str {
    EXAMPLES.iter().find(|example| example.file_name() == file).unwrap().text
}

struct Window {
    harness: Harness<'static, Option<Editor>>,
    /// Holds `scene.ron` and the config folder.
    folder: Arc<TempDir>,
}

impl Window {
    /// Paused on a scene, with checks only on request.
    fn on(scene: &str) -> Self {
        Self::with_kinds(scene, &Kinds::new())
    }

    /// Paused on `LAG`, with `code` as the player's update.
    fn with_player(code: &str) -> Self {
        Self::on(&LAG.replace("this.x += this.speed * dt;", code))
    }

    fn with_kinds(scene: &str, kinds: &Kinds) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("scene.ron"), scene).unwrap();
        std::fs::create_dir(folder.path().join("config")).unwrap();
        std::fs::write(folder.path().join("config/settings.ron"), "(keeps_checking: false)").unwrap();
        Self::in_folder(Arc::new(folder), kinds)
    }

    fn in_folder(folder: Arc<TempDir>, kinds: &Kinds) -> Self {
        let show = |ui: &mut egui::Ui, editor: &mut Option<Editor>| {
            if let Some(editor) = editor {
                editor.tick();
                editor.show(ui);
            }
        };
        let mut harness = Harness::builder().with_size([1280.0, 800.0]).with_step_dt(0.02).build_ui_state(show, None);
        let loaded = Loaded::from(&DocumentSource::File(folder.path().join("scene.ron")), kinds).unwrap();
        let editor = Editor::new(&harness.ctx, kinds, ConfigFolder::at(folder.path().join("config")), loaded, true);
        *harness.state_mut() = Some(editor.unwrap());
        let mut window = Self { harness, folder };
        window.settle();
        window
    }

    fn editor(&self) -> &Editor {
        self.harness.state().as_ref().unwrap()
    }

    fn snapshot(&self) -> &Snapshot {
        self.editor().debugger.snapshot().unwrap()
    }

    fn editor_mut(&mut self) -> &mut Editor {
        self.harness.state_mut().as_mut().unwrap()
    }

    fn inspected(&self) -> &Inspected {
        self.snapshot().selection.inspected.as_ref().unwrap()
    }

    fn selected(&self) -> Option<&str> {
        self.snapshot().selection.selected.as_deref()
    }

    fn next_call(&self) -> Option<&str> {
        self.snapshot().position.next_call.as_deref()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !done(self) {
            assert!(began.elapsed() < PATIENCE, "it never happened");
            std::thread::sleep(Duration::from_millis(1));
            self.harness.step();
        }
    }

    /// Draws until the debugger has answered all that the window has asked, and is at rest.
    fn settle(&mut self) {
        for _ in 0..3 {
            self.harness.step();
            self.until(|window| {
                let debugger = &window.editor().debugger;
                !debugger.is_working()
                    && !window.snapshot().status.incomplete
                    && window.snapshot().panels.checking.is_none()
            });
        }
    }

    fn shows(&self, text: &str) -> bool {
        self.harness.query_all_by_label_contains(text).next().is_some()
    }

    #[track_caller]
    fn click(&mut self, label: &str) {
        self.harness.get_by_label(label).click();
        self.settle();
    }

    #[track_caller]
    fn choose(&mut self, row: &str, entry: &str) {
        let at = self.rect(row).left_center() + egui::vec2(10.0, 0.0);
        self.queue_click(at, egui::PointerButton::Secondary);
        self.settle();
        self.click(entry);
    }

    /// Clicks a button whose label another widget has too.
    fn click_button(&mut self, label: &str) {
        self.harness.get_by_role_and_label(egui::Role::Button, label).click();
        self.settle();
    }

    fn click_at(&mut self, pos: Pos2) {
        self.queue_click(pos, egui::PointerButton::Primary);
        self.settle();
    }

    fn queue_click(&mut self, pos: Pos2, button: egui::PointerButton) {
        self.harness.hover_at(pos);
        for pressed in [true, false] {
            self.harness.event(egui::Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE });
        }
    }

    fn drag(&mut self, from: Pos2, to: Pos2) {
        self.harness.hover_at(from);
        self.harness.drag_at(from);
        for part in [0.5, 0.9, 1.0] {
            self.harness.hover_at(from.lerp(to, part));
            self.settle();
        }
        self.harness.drop_at(to);
        self.settle();
    }

    /// Drags one row to just below another.
    fn drag_below(&mut self, moved: &str, other: &str) {
        let [from, to] = [moved, other].map(|label| self.rect(label));
        self.drag(from.center(), to.center_bottom() - egui::vec2(0.0, 3.0));
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    fn tap(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    /// Replaces the text of a field or a value's box.
    #[track_caller]
    fn write(&mut self, label: &str, text: &str) {
        self.click(label);
        self.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.type_in(text);
    }

    #[track_caller]
    fn enter(&mut self, label: &str, text: &str) {
        self.write(label, text);
        self.tap(Key::Enter);
    }

    fn step_frames(&mut self, count: usize) {
        for _ in 0..count {
            self.harness.input_mut().events.push(egui::Event::Key {
                key: Key::ArrowRight,
                physical_key: None,
                pressed: true,
                repeat: false,
                modifiers: Modifiers::NONE,
            });
        }
        self.harness.key_up(Key::ArrowRight);
        self.settle();
    }

    fn frame(&self) -> u64 {
        self.snapshot().frame()
    }

    /// A field of the selected entity.
    fn field(&self, path: &str) -> &Value {
        self.inspected().state.at(path).unwrap()
    }

    /// Selects an entity, and reads its `x`.
    fn x_of(&mut self, name: &str) -> f64 {
        self.click(&format!("Entity {name}"));
        self.field("x").number().unwrap()
    }

    fn lag(&mut self) -> f64 {
        self.x_of("player") - self.x_of("camera")
    }

    fn reveal(&mut self, pane: Pane) {
        crate::editor::chrome::dock::reveal(&mut self.editor_mut().tree, pane);
        self.settle();
    }

    fn rect(&self, label: &str) -> egui::Rect {
        self.harness.get_by_label(label).rect()
    }

    fn hover(&mut self, at: Pos2) {
        self.harness.hover_at(at);
        self.settle();
    }

    fn type_in(&mut self, text: &str) {
        self.harness.event(egui::Event::Text(text.into()));
        self.settle();
    }

    fn script_text(&self) -> String {
        self.harness.get_by_label("Script text").value().unwrap()
    }

    /// Clicks a field's name in the inspector.
    fn ask_who_changed(&mut self, field: &str) {
        self.click_at(self.rect(&format!("Who changed {field}")).left_center() + egui::vec2(24.0, 0.0));
    }

    fn has_said(&self, text: &str) -> bool {
        self.editor().notices.log.iter().any(|line| line.text.contains(text))
    }
}
