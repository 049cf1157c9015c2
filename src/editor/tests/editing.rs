//! Edits, undo, what-ifs and findings.

use super::*;
use crate::debugger::Divergence;
use crate::scene::FindingKind;

#[test]
fn dragging_a_task_cures_the_lag_and_undo_brings_it_back() {
    let mut window = Window::on(LAG);
    window.step_frames(3);
    assert_eq!(window.lag(), 1.0);
    window.drag_below("Task follow", "Task entityUpdate");
    window.step_frames(2);
    assert_eq!(window.lag(), 0.0);
    assert!(window.editor().document.is_dirty());
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!((window.frame(), window.lag(), window.editor().document.is_dirty()), (5, 1.0, false));
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    assert_eq!(window.lag(), 0.0);
}

#[test]
fn a_typed_sort_outlasts_a_restart_and_can_be_undone_after_it() {
    let mut window = Window::on(LAG);
    window.enter("Sort of follow", " 20 ");
    window.click("Restart");
    window.step_frames(2);
    assert_eq!(window.lag(), 0.0);
    window.press(Modifiers::COMMAND, Key::Z);
    window.step_frames(2);
    assert_eq!(window.lag(), 1.0);
}

#[test]
fn an_inspector_edit_changes_the_run_and_reaches_the_scene_only_when_written_back() {
    let mut window = Window::on(LAG);
    window.step_frames(1);
    window.enter("player.speed", "200/2");
    window.step_frames(1);
    assert_eq!((window.x_of("player"), window.editor().document.is_dirty()), (3.0, false));
    window.enter("player.speed", "fast");
    assert!(window.has_said("`fast` is not a number"));
    window.click("Write to scene");
    window.press(Modifiers::COMMAND, Key::S);
    assert_eq!(window.file("scene.ron"), LAG.replace("speed: 50.0", "speed: 100.0"));
}

#[test]
fn a_drag_in_the_viewport_moves_an_entity_and_is_undone_as_one() {
    let mut window =
        Window::on(r#"Scene(scripts: {"Dot": ""}, entities: [(name: "dot", kind: "Dot", state: (x: 0.0, y: 0.0))])"#);
    let centre = window.rect("Game view").center();
    window.drag(centre, centre + egui::vec2(60.0, -60.0));
    let [x, y] = ["x", "y"].map(|path| window.field(path).number().unwrap());
    assert!(x > 0.5 && x == y, "{x}, {y}");
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!((window.x_of("dot"), window.editor().document.is_dirty()), (0.0, false));
}

#[test]
fn a_dragged_entity_stays_under_the_pointer_and_the_view_stands_still() {
    let script = r#"fn draw() { camera(0.0, 0.0, 100.0, 10.0); circle(this.x, this.y, 1.0, \"red\"); }"#;
    let mut window = Window::on(&format!(
        r#"Scene(scripts: {{"Dot": "{script}"}}, entities: [(name: "dot", kind: "Dot", state: (x: 0.0, y: 0.0))])"#
    ));
    let view = window.rect("Game view");
    window.drag(view.center(), view.center() + egui::vec2(view.width() * 0.3, 0.0));
    assert!((window.x_of("dot") - 30.0).abs() < 0.01, "{}", window.x_of("dot"));
}

#[test]
fn entities_are_reordered_duplicated_killed_and_filtered() {
    let mut window = Window::on(LAG);
    let names = |window: &Window| -> Vec<String> {
        window.snapshot().game.entities.rows.iter().map(|row| row.info.actor.name.to_string()).collect()
    };
    window.drag_below("Entity player", "Entity camera");
    window.choose("Entity player", "Duplicate");
    window.click("Add an entity");
    window.click_button("Player");
    window.tap(Key::Enter);
    assert_eq!(names(&window), ["camera", "player", "player_2", "player_3"]);
    window.choose("Entity player_2", "Kill");
    window.step_frames(1);
    assert!(window.shows("an edit: killed it"));
    window.write("Filter", "PLAY high");
    assert_eq!(names(&window), ["player", "player_3"]);
}

#[test]
fn a_what_if_replays_the_same_frames_and_names_the_first_difference() {
    let mut window = Window::on(LAG);
    window.step_frames(4);
    window.click("Long frame");
    window.click("Plot player.x");
    (0..3).for_each(|_| window.click("Back a frame"));
    window.enter("player.speed", "100");
    window.tap(Key::End);
    assert_eq!((window.frame(), window.x_of("player")), (5, 2.0 + 2.0 * 2.0 + 5.0));
    let plot = &window.snapshot().panels.plots[0];
    assert_eq!((plot.points.last(), plot.ghost.last()), (Some(&[5.0, 11.0]), Some(&[5.0, 6.5])));
    window.click("Compare");
    let ghost = window.snapshot().viewport.ghost.as_ref().unwrap();
    assert!(!ghost.drawing.is_empty() && matches!(ghost.divergence.as_deref(), Some(Divergence::At { frame: 3, .. })));
    assert!(window.shows("in frame 3, update of player gives player.x 4, and 3 before the change"));
}

#[test]
fn a_finding_is_shown_previewed_fixed_and_unfixed() {
    let mut window = Window::on(LAG);
    window.click("Check now");
    assert_eq!(window.snapshot().panels.findings.list[0].kind, FindingKind::StaleRead);
    window.click("Show");
    assert_eq!(window.frame(), window.snapshot().panels.findings.list[0].frame);
    assert!(window.shows("before player changes it"));
    window.step_frames(3);
    window.click("Preview");
    assert_ne!(window.snapshot().viewport.ghost.as_ref().unwrap().drawing, window.snapshot().viewport.drawing);
    window.click("Apply");
    window.step_frames(1);
    window.click("Check now");
    assert!(window.lag() == 0.0 && window.shows("No findings"));
    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(window.lag(), 1.0);
}

#[test]
fn a_game_that_fails_is_never_said_to_have_no_findings() {
    let correct = LAG.replace("sort: 8", "sort: 20");
    let mut window = Window::on(&correct.replace("this.x += this.speed * dt;", "if time() > 1.0 { throw 1; }"));
    window.click("Check now");
    assert!(window.shows("Game code fails") && !window.shows("No findings"));
}

#[test]
fn no_findings_is_green_only_when_everything_was_tested() {
    let correct = LAG.replace("sort: 8", "sort: 20");
    let mut window = Window::on(&correct);
    window.click("Check now");
    assert!(window.shows("✔ No findings") && !window.shows("ot tested"));
    let mut window =
        Window::on(&correct.replace("this.x += this.speed * dt;", r#"if held(\"left\") { this.x -= dt; }"#));
    window.click("Check now");
    assert!(!window.shows("✔ No findings") && window.shows("No findings in what was tested"));
    assert!(window.shows("1 thing not tested"));
    assert_eq!(window.harness.query_all_by_label_contains("he input left").count(), 1);
}

#[test]
fn a_rate_finding_shows_its_cause() {
    let mut window = Window::on(&LAG.replace("sort: 8", "sort: 20").replace("this.speed * dt", "1.0"));
    window.click("Check now");
    assert!(window.shows("Cause: missing-dt"));
}

#[test]
fn a_finding_that_is_intended_is_written_to_the_scene_with_its_reason() {
    let mut window = Window::on(LAG);
    window.click("Check now");
    window.click("Intended…");
    window.enter("Reason", "it trails on purpose");
    window.click("Check now");
    assert!(window.shows("1 finding allowed"));
    window.press(Modifiers::COMMAND, Key::S);
    assert!(window.file("scene.ron").contains(r#"why: "it trails on purpose""#));
}

#[test]
fn compare_names_a_change_in_play_before_an_earlier_one_in_the_picture() {
    let script = r#"fn update(dt) { if frame() > 3 { this.x += this.speed * dt; } } fn draw() { circle(0.0, 0.0, this.speed, \"red\"); }"#;
    let mut window = Window::on(&LAG.replace("fn update(dt) { this.x += this.speed * dt; }", script));
    window.step_frames(6);
    window.enter("Go to frame", "1");
    window.enter("player.speed", "100");
    window.click("Compare");
    assert!(window.shows("in frame 4, update of player gives player.x 2, and 1 before the change"));
}
