//! The viewport's view, docking, notices, and what fits.

use egui::vec2;

use super::*;
use crate::editor::model::Layout;

const PAIR: &str = r#"Scene(
    clock: (fps: 50),
    scripts: {"Ball": "fn update(dt) { this.x += this.pace; } fn draw() { circle(this.x, 0.0, 1.0, \"red\"); }"},
    entities: [
        (name: "a", kind: "Ball", state: (x: -40.0, pace: 1.0, friends: [EntityId("b")])),
        (name: "b", kind: "Ball", state: (x: 40.0, pace: 0.0)),
    ],
)"#;

#[test]
fn the_viewport_focuses_on_the_selection_follows_it_and_draws_its_handles() {
    let mut window = Window::on(PAIR);
    assert_eq!(window.harness.get_by_label("Game view").value().as_deref(), Some("A line to b. A label on a. "));
    assert_eq!(window.harness.get_by_label("a.friends").value().as_deref(), Some("[<b>]"));
    let is_in_the_middle = |window: &mut Window| {
        window.click_at(window.rect("Game view").center());
        let found = window.selected() == Some("a");
        window.click("Entity a");
        found
    };
    assert!(!is_in_the_middle(&mut window));
    window.click("Focus");
    assert!(is_in_the_middle(&mut window));
    window.click("Follow");
    window.enter("Go to frame", "20");
    assert!(is_in_the_middle(&mut window));
}

#[test]
fn a_change_while_paused_says_that_the_picture_is_older() {
    let mut window = Window::on(LAG);
    window.step_frames(3);
    window.drag_below("Task follow", "Task entityUpdate");
    assert!(window.shows("Drawn before your change") && window.shows("This frame ran before your change"));
    window.step_frames(1);
    assert!(!window.shows("before your change"));
}

#[test]
fn a_selected_task_leaves_other_readers_in_the_frame() {
    let mut window = Window::on(
        &LAG.replace("get(\\\"player\\\").x", "get(\\\"player\\\").speed")
            .replace(r#""Camera": """#, r#""Camera": "fn update(dt) { this.x = get(\"player\").speed; }""#),
    );
    window.step_frames(2);
    window.click("Task follow");
    assert!(window.shows("follow reads player.speed") && window.shows("camera reads player.speed"));
}

#[test]
fn another_scene_opens_at_its_own_pace() {
    let mut window = Window::on(LAG);
    window.click("Jitter");
    window.click("±30%");
    window.press(Modifiers::COMMAND, Key::N);
    assert_eq!(window.editor().options.pacing.jitter, 0.0);
}

#[test]
fn a_notice_keeps_off_the_timeline_and_goes_once_the_file_is_mended() {
    let mut window = Window::on(LAG);
    std::fs::write(window.path("scene.ron"), "Scene(").unwrap();
    window.until(|window| window.shows("was not reloaded"));
    window.settle();
    assert!(window.harness.get_by_label_contains("was not reloaded").rect().bottom() < window.rect("Scrubber").top());
    std::fs::write(window.path("scene.ron"), LAG).unwrap();
    window.until(|window| !window.shows("was not reloaded"));
}

#[test]
fn a_tab_dropped_at_the_viewports_edge_docks_beside_it() {
    let mut window = Window::on(LAG);
    let view = window.rect("Game view");
    window.drag(window.rect("Script").center(), view.right_bottom() - vec2(6.0, 60.0));
    window.reveal(Pane::Viewport);
    let [game, script] = ["Game view", "Script text"].map(|label| window.rect(label));
    assert!(game.right() <= script.left() && script.left() < view.right() && window.shows("Check now"));
    window.drag(window.rect("Script").center(), game.center());
    assert!(window.shows("Script text") && !window.shows("Game view"));
}

#[test]
fn one_layout_has_the_script_beside_the_viewport() {
    let mut window = Window::on(LAG);
    window.click("View");
    window.click("Scripting");
    assert!(window.shows("Script text") && window.shows("Game view"));
}

#[test]
fn the_default_layout_fits_a_small_window_whose_size_is_remembered() {
    let mut window = Window::on(&LAG.replace("tasks: [", r#"tasks: [(name: "again", kind: "Follow", sort: 9), "#));
    window.harness.set_size(vec2(1280.0, 720.0));
    window.settle();
    assert_eq!(Layout::of(&window.editor().tree, "Order bugs"), Layout::default());
    assert!(window.rect("Task render").bottom() < window.rect("Timers").top());
    assert!(window.rect("Clock and tier settings").bottom() < window.rect("Entities  2").top());
    window.click("Clock and tier settings");
    window.click_button("Time scale");
    window.type_in("2");
    window.tap(Key::Enter);
    assert_eq!(window.snapshot().game.timers.clock.time_scale, 2.0);
    window.editor().remember_layout();
    assert_eq!(window.editor().config.window_size(), Some([1280.0, 720.0]));
}
