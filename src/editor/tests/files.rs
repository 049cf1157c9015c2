//! Saving, opening, and losing nothing.

use super::*;
use crate::editor::model::Layout;

impl Window {
    fn save_as(&mut self, modifiers: Modifiers, key: Key, name: &str) {
        self.press(modifiers, key);
        self.enter("Path", &self.path(name).display().to_string());
        self.until(|window| window.has_said(name));
    }

    fn open(&mut self, name: &str) {
        self.press(Modifiers::COMMAND, Key::O);
        self.write("Path", &self.path(name).display().to_string());
        self.harness.key_press(Key::Enter);
        self.harness.run_steps(2);
    }
}

#[test]
fn a_saved_scene_keeps_its_comments_and_opens_again() {
    let mut window = Window::on(LAG);
    window.step_frames(3);
    window.enter("Sort of follow", "11");
    window.save_as(Modifiers::COMMAND | Modifiers::SHIFT, Key::S, "cured.ron");
    assert_eq!((window.file("cured.ron"), window.file("scene.ron")), (LAG.replace("sort: 8", "sort: 11"), LAG.into()));
    window.press(Modifiers::COMMAND, Key::N);
    assert_eq!(window.snapshot().game.entities.living, 0);
    window.open("cured.ron");
    window.tap(Key::Home);
    window.step_frames(2);
    assert_eq!((window.frame(), window.lag()), (2, 0.0));
}

#[test]
fn the_file_dialog_replaces_the_name_takes_a_bare_one_and_stays_open_on_a_wrong_one() {
    let mut window = Window::on(LAG);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
    window.harness.event(egui::Event::Text("typed".into()));
    window.tap(Key::Enter);
    assert_eq!(window.file("typed.ron"), LAG);
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
    window.enter("Path", "nowhere/bare");
    assert!(window.shows("no folder named “nowhere”"));
    window.enter("Path", "bare");
    assert_eq!(window.file("bare.ron"), LAG);
}

#[test]
fn a_missing_library_is_not_taken_for_a_missing_display() {
    let said = |cause: &str| crate::editor::no_window(&crate::error::Error::input(cause)).to_string();
    let missing = said("panicked: Library libxkbcommon-x11.so could not be loaded.");
    assert!(missing.contains("lacks: Library libxkbcommon-x11.so") && missing.contains("apt install"));
    assert!(said("os error at x11/mod.rs:7: no X server").contains("needs a display, and cannot open a window: no X"));
}

#[test]
fn a_saved_moment_resumes_where_it_was() {
    let mut window = Window::on(LAG);
    window.step_frames(7);
    window.save_as(Modifiers::COMMAND, Key::M, "moment.ron");
    window.open("moment.ron");
    window.tap(Key::Home);
    assert_eq!((window.frame(), window.x_of("player")), (7, 7.0));
}

#[test]
fn a_recording_replays_and_says_when_it_departs_or_is_damaged() {
    let mut window = Window::on(LAG);
    window.step_frames(2);
    window.click("Long frame");
    window.save_as(Modifiers::COMMAND, Key::E, "run.ron");
    window.open("run.ron");
    window.settle();
    assert_eq!((window.frame(), window.x_of("player"), window.has_said("departs")), (3, 4.5, false));
    let changed = window.file("run.ron").replace("this.x +=", "this.x -=");
    std::fs::write(window.path("changed.ron"), changed.trim_end().trim_end_matches("End")).unwrap();
    window.open("changed.ron");
    window.until(|window| window.has_said("departs from the recording") && window.has_said("damaged"));
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &std::path::Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|cause| cause.to_string())
    }
}

#[test]
fn a_dropped_file_opens_and_is_listed_as_recent() {
    let mut window = Window::on(LAG);
    let path = window.path("other.ron");
    std::fs::write(&path, "Scene()").unwrap();
    window.harness.input_mut().dropped_files.push(Arc::new(Dropped(path.clone())));
    window.until(|window| window.editor().document.title == "other.ron");
    assert_eq!(window.editor().settings.recent, [path, window.path("scene.ron")]);
}

#[test]
fn a_faulty_scene_leaves_the_open_one() {
    let mut window = Window::on(LAG);
    window.step_frames(2);
    std::fs::write(window.path("bad.ron"), "Scene(\n  entitys: [])").unwrap();
    window.open("bad.ron");
    assert!(window.has_said("bad.ron:2:3: unknown field `entitys`"));
    assert_eq!((window.x_of("player"), window.editor().document.title.as_str()), (2.0, "scene.ron"));
}

#[test]
fn unsaved_changes_are_not_dropped_unasked() {
    let mut window = Window::on(LAG);
    window.enter("Sort of follow", "11");
    window.press(Modifiers::COMMAND, Key::N);
    window.click("Cancel");
    assert!(window.editor().document.is_dirty());
    window.press(Modifiers::COMMAND, Key::N);
    window.tap(Key::Enter);
    assert!(window.file("scene.ron").contains("sort: 11") && window.snapshot().game.entities.living == 0);
}

#[test]
fn saving_applies_a_typed_script_and_does_not_leave_one_that_cannot_be_applied() {
    let mut window = Window::on(LAG);
    window.click("Script");
    window.write("Script text", "fn update(dt) {");
    window.press(Modifiers::COMMAND, Key::N);
    window.click("Save");
    assert!(window.has_said("could not be applied") && window.snapshot().game.entities.living == 2);
    assert_eq!(window.file("scene.ron"), LAG);
    window.write("Script text", "fn update(dt) { this.x = 5.0; }");
    window.press(Modifiers::COMMAND, Key::S);
    assert!(window.file("scene.ron").contains("this.x = 5.0;") && window.editor().pending_scripts.is_empty());
}

#[test]
fn a_script_that_is_typed_and_not_applied_outlives_a_crash() {
    let mut window = Window::on(LAG);
    window.click("Script");
    window.write("Script text", "fn update(dt) { half a thought");
    let (folder, typed) = (window.folder.clone(), window.editor().pending_scripts.clone());
    drop(window);
    let mut window = Window::in_folder(folder, &Kinds::new());
    window.harness.get_by_label("Recover").click();
    window.until(|window| window.shows("Line 1:"));
    assert!(!typed.is_empty() && window.editor().pending_scripts == typed);
}

#[test]
fn a_script_saved_from_outside_is_reloaded_and_the_state_is_kept() {
    let mut window = Window::on(LAG);
    window.step_frames(3);
    std::fs::write(window.path("scene.ron"), LAG.replace("this.speed * dt", "100.0")).unwrap();
    window.until(|window| window.has_said("is reloaded"));
    window.step_frames(1);
    assert_eq!((window.x_of("player"), window.editor().document.is_dirty()), (103.0, false));
}

#[test]
fn a_file_changed_on_disk_is_not_overwritten_unasked() {
    let mut window = Window::on(LAG);
    window.enter("Sort of follow", "11");
    let theirs = LAG.replace("speed: 50.0", "speed: 9.0");
    std::fs::write(window.path("scene.ron"), &theirs).unwrap();
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(window.file("scene.ron"), theirs);
    window.click("Overwrite");
    assert!(window.file("scene.ron").contains("sort: 11"));
}

#[test]
fn unsaved_edits_are_offered_after_a_crash_but_not_while_their_editor_lives() {
    let mut window = Window::on(LAG);
    window.enter("Sort of follow", "11");
    let folder = window.folder.clone();
    assert!(!Window::in_folder(folder.clone(), &Kinds::new()).shows("Recover"));
    drop(window);
    let mut window = Window::in_folder(folder.clone(), &Kinds::new());
    window.harness.get_by_label("Recover").click();
    window.harness.run_steps(2);
    window.tap(Key::Home);
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(window.file("scene.ron"), LAG.replace("sort: 8", "sort: 11"));
    drop(window);
    assert!(!Window::in_folder(folder, &Kinds::new()).shows("Recover"));
}

#[test]
fn broken_settings_and_layouts_fall_back_with_a_message() {
    let folder = Window::on(LAG).folder;
    std::fs::write(folder.path().join("config/settings.ron"), "(theme: Drak)").unwrap();
    std::fs::write(folder.path().join("config/layout.ron"), "Layout(root: Row([").unwrap();
    let window = Window::in_folder(folder, &Kinds::new());
    assert!(window.has_said("did you mean `Dark`?") && window.has_said("The default layout is used"));
    assert_eq!(Layout::of(&window.editor().tree, "Order bugs"), Layout::default());
    assert_eq!(window.file("config/settings.ron.broken"), "(theme: Drak)");
}

#[test]
fn a_layout_and_a_theme_are_there_at_the_next_start() {
    let mut window = Window::on(LAG);
    for entry in ["Timing", "Light theme", "Save layout as…"] {
        window.click("View");
        window.click(entry);
    }
    window.enter("Name", "Mine/1");
    let layout = Layout::of(&window.editor().tree, "Mine/1");
    let window = Window::in_folder(window.folder.clone(), &Kinds::new());
    assert_eq!((window.editor().layouts.last(), window.harness.ctx.theme()), (Some(&layout), egui::Theme::Light));
}

#[test]
fn closing_a_hidden_window_asks_about_unsaved_changes_too() {
    for has_changes in [false, true] {
        let mut window = Window::on(LAG);
        let editor = window.editor_mut();
        let edits = vec![crate::scene::Edit::SetSort { name: "follow".into(), sort: Some(20) }];
        assert!(!has_changes || editor.document.edit_scene("a sort".into(), edits));
        let mut input = egui::RawInput::default();
        input.viewports.entry(egui::ViewportId::ROOT).or_default().events.push(egui::ViewportEvent::Close);
        let output = editor.ctx.clone().run_logic(&input, |_| editor.tick());
        let is_cancelled =
            output.viewport_commands[&egui::ViewportId::ROOT].contains(&egui::ViewportCommand::CancelClose);
        assert_eq!((is_cancelled, editor.dialog.is_some()), (has_changes, has_changes));
    }
}
