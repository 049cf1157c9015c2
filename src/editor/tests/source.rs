//! From a write, a mark or a finding to its line; and stepping by line.

use serde::{Deserialize, Serialize};

use super::*;
use crate::sim::{Cx, Entity};

const LINES: &str = r##"Scene(
    clock: (fps: 50),
    helpers: "fn twice(n) { n * 2.0 }",
    scripts: {
        "Idle": "",
        "Mover": r#"
            fn update(dt) {
                let step = twice(0.5);
                this.x += step;
                this.laps += 1;
            }
        "#,
    },
    entities: [(name: "idle", kind: "Idle", state: (x: 0.0)), (name: "mover", kind: "Mover", state: (x: 0.0, laps: 0))],
)"##;

#[test]
fn a_write_and_a_mark_open_their_line() {
    let mut window = Window::on(LINES);
    window.step_frames(1);
    window.click("Entity mover");
    window.ask_who_changed("mover.laps");
    window.click("Open Mover:4");
    assert!(window.script_text().contains("this.laps += 1"));

    let mut window = Window::on(LAG);
    window.step_frames(3);
    window.harness.get_by_label_contains("writes camera.x").click();
    window.settle();
    assert!(window.script_text().contains("camera.x = get"));
}

#[test]
fn the_script_follows_the_selection_and_a_finding_opens_the_faulty_statement() {
    let mut window = Window::on(example("rate_fire_rate.ron"));
    window.click("Script");
    let kind = window.inspected().actor.kind.clone();
    let shown = |window: &Window, kind: &str| {
        crate::editor::model::pending_scripts::applied(&window.snapshot().game.outline, kind).0 == window.script_text()
    };
    assert!(shown(&window, &kind));

    let mut window = Window::on(
        &LINES.replace("let step = twice(0.5);", "let step = twice(dt);").replace("this.laps += 1", "this.x += 1.0"),
    );
    window.click("Check now");
    window.click("Mover:4");
    assert!(shown(&window, "Mover") && window.shows("Line 4:"));
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Counter {
    count: u32,
}

impl Entity for Counter {
    fn update(&mut self, _: &mut Cx) {
        self.count += 1;
    }
}

#[test]
fn rust_opens_read_only() {
    let mut window = Window::with_kinds(
        r#"Scene(entities: [(name: "c", kind: "Counter")])"#,
        &Kinds::new().entity::<Counter>("Counter"),
    );
    window.step_frames(1);
    window.click("Entity c");
    window.ask_who_changed("c.count");
    window.harness.get_by_label_contains("Open source.rs:").click();
    window.settle();
    window.write("Source text", "gone");
    assert!(window.shows("read-only"));
    assert!(window.harness.get_by_label("Source text").value().unwrap().contains("impl Entity for Counter"));
}

#[test]
fn a_script_is_stepped_by_line_both_ways_from_a_breakpoint_in_the_gutter() {
    let mut window = Window::on(LINES);
    window.click("Entity mover");
    window.click("Script");
    window.click("Break at line 3");
    window.click("Forward to a breakpoint");
    window.click("Forward to a breakpoint");
    assert_eq!((window.frame(), window.snapshot().status.hit.as_deref()), (2, Some("line 3 of Mover is reached")));
    assert!(window.shows("Local step = 1") && window.shows("Local this.x = 1"));
    window.tap(Key::F10);
    assert!(window.shows("Local this.x = 2") && window.shows("Local this.laps = 1"));
    window.press(Modifiers::SHIFT, Key::F10);
    assert!(window.shows("Local this.x = 1"));
    window.press(Modifiers::SHIFT, Key::F10);
    assert!(window.shows("Local n = 0.5") && window.script_text().contains("fn twice"));
    window.step_frames(1);
    assert_eq!((window.frame(), window.x_of("mover")), (2, 2.0));
}

#[test]
fn a_rate_finding_plays_both_paces_and_a_restart_with_the_fix_shows_the_cure() {
    let mut window = Window::on(&LAG.replace("sort: 8", "sort: 20").replace("this.speed * dt", "1.0"));
    window.click("Check now");
    window.click("Show");
    let ghost = window.snapshot().viewport.ghost.as_ref().unwrap();
    assert!(ghost.label.ends_with("fps") && !ghost.drawing.is_empty());
    assert_ne!(ghost.drawing, window.snapshot().viewport.drawing);
    assert!(window.shows("First difference: frame") && window.snapshot().panels.plots[0].ghost.len() > 10);

    window.click("Script");
    window.write("Script text", "fn update(dt) { this.x += 10.0 * dt; }");
    window.click("Apply script and restart");
    assert!((window.x_of("player") - window.frame() as f64 * 0.2).abs() < 1e-9 && window.frame() > 50);
    assert!(window.snapshot().panels.plots[0].ghost.len() > 10 && !window.shows("First difference"));
    assert!(window.editor().pending_scripts.is_empty() && window.editor().document.is_dirty());
}

#[test]
fn a_findings_fix_can_be_run_from_the_start() {
    let mut window = Window::on(LAG);
    window.step_frames(200);
    window.click("Check now");
    window.harness.get_by_label("Apply and restart").click();
    window.until(|window| window.editor().debugger.snapshot().is_some_and(|snapshot| !snapshot.is_paused()));
    window.click("Pause");
    window.enter("Go to frame", "2");
    assert_eq!((window.frame(), window.lag()), (2, 0.0));
}

#[test]
fn amber_marks_what_the_frame_changed_whatever_was_viewed_before() {
    let mut window = Window::on(&LINES.replace("this.x += step;", "if frame() > 5 { this.x += step; }"));
    window.click("Entity mover");
    window.step_frames(9);
    assert_eq!(window.inspected().changed.len(), 2);
    window.enter("Go to frame", "3");
    assert_eq!(window.inspected().changed, ["laps"]);
}
