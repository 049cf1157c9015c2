//! Running, stepping, scrubbing, breakpoints and faults.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::*;
use crate::debugger::{Activity, CallStatus};
use crate::sim::{Cx, Entity};

#[test]
fn run_advances_and_pause_stops() {
    let mut window = Window::on(LAG);
    window.harness.get_by_label("Run").click();
    window.until(|window| window.frame() >= 3);
    window.click("Pause");
    let paused_at = window.frame();
    window.settle();
    assert_eq!((window.snapshot().status.activity, window.frame()), (Activity::Paused, paused_at));
    window.click("Restart");
    assert_eq!((window.frame(), window.x_of("player")), (0, 0.0));
}

#[test]
fn a_frame_is_stepped_both_ways() {
    let mut window = Window::on(LAG);
    window.click("Forward a frame");
    window.click("Forward a frame");
    assert_eq!((window.frame(), window.x_of("player")), (2, 2.0));
    window.click("Back a frame");
    assert_eq!((window.frame(), window.x_of("player")), (1, 1.0));
}

#[test]
fn a_long_frame_is_clamped() {
    let mut window = Window::on(LAG);
    window.click("Long frame");
    assert_eq!(window.x_of("player"), 2.5);
}

#[test]
fn stepping_by_call_shows_the_half_updated_state() {
    let mut window = Window::on(LAG);
    window.step_frames(5);
    (0..4).for_each(|_| window.click("Forward a call"));
    assert_eq!(window.next_call(), Some("update of player"));
    assert_eq!((window.x_of("camera"), window.x_of("player")), (5.0, 5.0));
    let turns: Vec<CallStatus> = window.snapshot().game.tasks.iter().map(|task| task.turn).collect();
    assert_eq!(turns, [CallStatus::Ran, CallStatus::Ran, CallStatus::Ran, CallStatus::Next, CallStatus::Waiting]);
    window.click("Forward a call");
    assert_eq!(window.x_of("player"), 6.0);
    window.click("Call follow");
    assert_eq!((window.x_of("camera"), window.next_call()), (4.0, Some("follow")));
}

#[test]
fn scrubbing_shows_an_earlier_frame_and_a_click_near_a_spike_lands_on_it() {
    let mut window = Window::on(LAG);
    window.step_frames(100);
    window.click("Long frame");
    window.step_frames(49);
    let scrubber = window.rect("Scrubber");
    let at = |frame: f32| scrubber.lerp_inside(egui::vec2(frame / 300.0, 0.3));
    window.drag(at(140.0), at(60.0));
    assert_eq!((window.frame(), window.x_of("player")), (60, 60.0));
    window.click_at(at(102.0));
    assert_eq!(window.frame(), 101);
}

#[test]
fn a_breakpoint_is_hit_forwards_and_backwards() {
    let mut window = Window::on(LAG);
    window.click("Breakpoints");
    window.click("Kind of breakpoint");
    window.click("A field crosses a value");
    window.write("Field", "camera.x");
    window.enter("Value", "99,5");
    window.click("Forward to a breakpoint");
    let hit = window.snapshot().position.moment;
    assert_eq!((window.frame(), window.next_call()), (101, Some("entityUpdate")));
    window.step_frames(120);
    window.click("Back to a breakpoint");
    assert_eq!(window.snapshot().position.moment, hit);
    assert_eq!(window.snapshot().status.hit.as_deref(), Some("camera.x crosses 99.5"));
    window.click("Back to a breakpoint");
    assert!(window.has_said("No breakpoint is hit earlier"));
}

#[test]
fn a_breakpoint_on_a_misspelt_name_is_pointed_out() {
    let mut window = Window::on(LAG);
    window.click("Breakpoints");
    window.enter("Field", "camera.x");
    assert!(window.editor().notices.log.is_empty());
    window.enter("Field", "palyer.x");
    assert!(window.has_said("did you mean `player`?"));
}

#[test]
fn a_draw_that_fails_says_so_in_the_viewport_until_it_is_mended() {
    let mut window = Window::on(&LAG.replace(r#""Camera": """#, "\"Camera\": \"fn draw() {\n this.nope; }\""));
    assert!(window.shows("Drawing fails"));
    window.click("Show the line");
    assert!(window.shows("Line 2:"));
    window.write("Script text", "fn draw() {}");
    window.click("Apply script");
    window.click("Viewport");
    assert!(!window.shows("Drawing fails"));
}

#[test]
fn who_changed_leads_from_a_write_to_what_it_read() {
    let mut window = Window::on(LAG);
    window.step_frames(5);
    window.click("Entity camera");

    window.ask_who_changed("camera.x");
    window.click("Frame 4, follow: 2 → 3");
    window.click("read player.x = 3");
    assert_eq!(window.next_call(), Some("follow"));
    assert!(window.shows("Frame 3, update of player: 2 → 3"));
}

#[test]
fn keys_reach_the_game_while_the_viewport_has_the_focus() {
    let mut window = Window::with_player(r#"if pressed(\"jump\") { this.x = 7.0; }"#);
    window.harness.key_press(Key::F5);
    window.until(|window| window.snapshot().status.activity == Activity::Running);
    // On nothing, which leaves the player selected.
    let corner = window.rect("Game view").left_top() + egui::vec2(5.0, 40.0);
    window.harness.hover_at(corner);
    window.harness.drag_at(corner);
    window.harness.drop_at(corner);
    window.harness.key_press(Key::Num1);
    window.until(|window| window.field("x").number() == Some(7.0));
}

#[test]
fn clicks_reach_a_game_that_uses_them_and_then_select_nothing() {
    let counts = r#"if pressed(\"mouse_left\") { this.speed += 1.0; } if released(\"mouse_right\") { this.x = 7.0; }"#;
    let mut window = Window::with_player(counts);
    window.harness.key_press(Key::F5);
    window.until(|window| window.snapshot().status.activity == Activity::Running);
    let view = window.rect("Game view");
    let click = |window: &mut Window, pos: Pos2, button: egui::PointerButton| {
        window.queue_click(pos, button);
        window.harness.run_steps(2);
    };
    // The first click only hands over the input. The camera's dot is in the middle, over the player's.
    click(&mut window, view.left_top() + egui::vec2(5.0, 5.0), egui::PointerButton::Primary);
    assert!(window.shows("Keys and clicks go to the game"));
    click(&mut window, view.center(), egui::PointerButton::Primary);
    click(&mut window, view.center(), egui::PointerButton::Secondary);
    window.until(|window| window.field("x").number() == Some(7.0));
    assert_eq!((window.field("speed").number(), window.selected()), (Some(51.0), Some("player")));
}

#[test]
fn a_read_of_a_nested_field_shows_the_part_that_changes() {
    let nested =
        LAG.replace("this.x += this.speed * dt", "this.at.x += 1.0").replace("speed: 50.0", "at: (x: 0.0, y: 9.0)");
    let mut window = Window::on(&nested.replace(").x;", ").at.x;"));
    window.step_frames(3);
    assert!(window.shows("follow reads player.at = x 2, before player changes it"));
}

#[test]
fn a_handle_is_shown_by_its_entitys_name_even_after_that_has_died() {
    let shoots = r#"if frame() > 1 { kill(this.speed); } this.speed = add_entity(\"Camera\");"#;
    let mut window = Window::with_player(shoots);
    window.step_frames(4);
    assert!(window.shows("writes player.speed: <Camera player#3> → <Camera player#4>"));
    window.click("Field player.speed");
    assert!(window.shows("Frame 1, update of player: 50 → <Camera player#1>"));
}

#[test]
fn a_spawned_entitys_kind_comes_first_even_after_it_has_died() {
    let spawns = r#"if frame() == 1 { this.speed = add_entity(\"Rock\", #{ x: 0.0 }); }"#;
    let rock = r#""Rock": "fn update(dt) { this.x += 1.0; print(7); if frame() == 4 { kill(me()); } }", "Camera": """#;
    let mut window = Window::on(&LAG.replace("this.x += this.speed * dt;", spawns).replace(r#""Camera": """#, rock));
    window.step_frames(2);
    assert!(window.has_said("Rock player#1: 7"));
    window.click("Entity player");
    window.click("→ Rock player#1");
    window.click("Field Rock player#1.x");
    assert!(window.shows("Entity Rock player#1") && window.shows("Call Rock player#1"));
    assert!(window.shows("Frame 2, update of Rock player#1: 0 → 1"));
    window.click("Break when Rock player#1.x changes");
    window.click("Plot Rock player#1.x");
    window.step_frames(4);
    assert!(window.shows("It is not alive") && window.shows("Stop plotting Rock player#1.x"));
    window.click("Breakpoints  1");
    assert!(window.shows("Remove Rock player#1.x changes"));
}

#[test]
fn zooming_into_a_short_history_keeps_the_frame_under_the_pointer() {
    let mut window = Window::on(LAG);
    window.step_frames(100);
    let at = window.rect("Scrubber").lerp_inside(egui::vec2(0.2, 0.3));
    window.harness.hover_at(at);
    window.harness.event(egui::Event::Zoom(3.0));
    window.settle();
    window.click_at(at);
    assert_eq!(window.frame(), 60);
    window.click_at(at + egui::vec2(120.0, 0.0));
    assert_eq!(window.frame(), 70);
}

#[test]
fn no_button_covers_the_game() {
    let window = Window::with_player(r#"held(\"left\");"#);
    let [view, fit, left] = ["Game view", "Fit", "left"].map(|label| window.rect(label));
    assert!(!view.intersects(fit) && !view.intersects(left));
}

#[test]
fn an_applied_scripts_error_has_the_line_and_column_that_the_panel_shows() {
    let indented = "\"\n            fn update(dt) {}\n        \"";
    let mut window = Window::on(&LAG.replace("\"fn update(dt) { this.x += this.speed * dt; }\"", indented));
    window.click("Script");
    window.write("Script text", "\nfn update(dt) {\n this.x += ; }");
    assert!(window.shows("Line 3:"));
    for (text, line, column) in [("fn update(dt) { nope(); }", 1, 17), ("fn update(dt) {\n  nope();\n}", 2, 3)] {
        window.write("Script text", text);
        window.click("Apply script");
        window.click("Forward a frame");
        assert!(window.shows(&format!("Player:{line}:{column}")) && window.shows(&format!("Line {line}:")), "{text}");
    }
}

#[test]
fn a_preview_from_before_its_finding_goes_to_where_the_outcomes_differ() {
    let mut window = Window::on(LAG);
    window.click("Check now");
    window.click("Preview");
    let snapshot = window.snapshot();
    assert_eq!(window.frame(), snapshot.panels.findings.list[0].frame);
    assert_ne!(snapshot.viewport.ghost.as_ref().unwrap().drawing, snapshot.viewport.drawing);
}

#[test]
fn a_script_error_pauses_before_its_frame_and_a_mended_script_goes_on() {
    let mut window = Window::with_player("this.x += 1.0; if frame() == 3 { this.x = this.y; }");
    window.step_frames(5);
    assert_eq!((window.frame(), window.x_of("player")), (2, 2.0));
    assert!(window.shows("frame 3, update of player"));
    window.click("Show the line");
    window.write("Script text", "fn update(dt) {\n this.x += ; }");
    assert!(window.shows("Line 2:"));
    window.write("Script text", "fn update(dt) { this.x += 10.0; }");
    window.click("Apply script");
    window.click("Forward a frame");
    assert_eq!((window.x_of("player"), window.snapshot().status.fault.clone()), (12.0, None));
}

#[test]
fn a_task_that_blocks_a_frame_and_dropped_steps_are_called_out() {
    let mut window = Window::on(&LAG.replace("fps: 50", "fps: 50, fixed_hz: 1000, max_steps: 2"));
    window.step_frames(1);
    assert!(window.shows("18 fixed steps dropped so far"));
    // No task runs within a hundred thousandth of a second when it has so much to do.
    let busy = LAG.replace("fps: 50", "fps: 100000").replace("let camera", "for n in 0..200000 {} let camera");
    let mut window = Window::on(&busy);
    window.step_frames(1);
    assert!(window.shows("blocked frame 1"));
}

/// Lets go of the trap whose `holds` is its index .
static RELEASED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Trap {
    panics: bool,
    holds: Option<usize>,
}

impl Entity for Trap {
    fn update(&mut self, cx: &mut Cx) {
        assert!(!(self.panics && cx.frame() == 4), "the trap is sprung");
        while cx.frame() == 4 && self.holds.is_some_and(|index| !RELEASED[index].load(Ordering::Relaxed)) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

fn trap(state: &str) -> Window {
    let scene =
        format!(r#"Scene(entities: [(name: "trap", kind: "Trap", state: ({state})), (name: "other", kind: "Trap")])"#);
    let window = Window::with_kinds(&scene, &Kinds::new().entity::<Trap>("Trap"));
    window.harness.get_by_label("Run").click();
    window
}

#[test]
fn a_panic_in_game_code_pauses_and_names_the_call() {
    let mut window = trap("panics: true");
    window.until(|window| window.shows("frame 4, update of trap: panicked: the trap is sprung"));
    assert_eq!((window.snapshot().status.activity, window.frame()), (Activity::Paused, 3));
}

#[test]
fn stuck_game_code_is_named_and_its_recording_can_be_saved() {
    let mut window = trap("holds: 0");
    window.until(|window| window.shows("trap, in the task entityUpdate, has not returned"));
    window.harness.run_steps(2);
    window.harness.get_by_label("Save recording…").click();
    window.until(|window| window.shows("Save a recording"));
    window.harness.run_steps(2);
    window.harness.key_press(Key::Enter);
    window.until(|window| window.has_said("Saved"));
    let opened = crate::own_loop::open(&window.path("scene-recording.ron"), &window.editor().kinds).unwrap();
    assert_eq!(opened.recording.journal.last(), 4);
    window.click("Start again");
    assert_eq!(window.frame(), 0);
    RELEASED[0].store(true, Ordering::Relaxed);
}

#[test]
fn a_stuck_entity_is_named_in_a_large_game_too() {
    let scene = r#"Scene(entities: [(name: "trap", kind: "Trap", count: 6000, state: (holds: 1))])"#;
    let mut window = Window::with_kinds(scene, &Kinds::new().entity::<Trap>("Trap"));
    window.harness.get_by_label("Run").click();
    window.until(|window| window.shows("Trap trap#1, in the task entityUpdate, has not returned"));
    RELEASED[1].store(true, Ordering::Relaxed);
    window.until(|window| window.frame() > 4 && !window.shows("has not returned"));
}

#[test]
fn a_large_game_is_traced_while_paused_and_says_so_while_it_runs() {
    let scene = r#"Scene(entities: [(name: "other", kind: "Trap", count: 20001)])"#;
    let mut window = Window::with_kinds(scene, &Kinds::new().entity::<Trap>("Trap"));
    window.step_frames(1);
    assert!(window.shows("Call Trap ×20,001"));
    window.harness.get_by_label("Run").click();
    window.until(|window| window.shows("With over 20,000 entities"));
}

#[test]
fn every_example_runs_and_shows_in_every_panel() {
    let kinds = crate::stock::with_stock_kinds(Kinds::new());
    for example in EXAMPLES {
        let mut window = Window::with_kinds(&example.text.replace("100000", "4000").replace("100_000", "4000"), &kinds);
        window.step_frames(3);
        for pane in Pane::ALL {
            crate::editor::chrome::dock::reveal(&mut window.editor_mut().tree, pane);
            window.harness.step();
        }
        assert_eq!((window.frame(), window.snapshot().status.fault.clone()), (3, None), "{}", example.file);
        assert!(!window.snapshot().viewport.drawing.is_empty(), "{}", example.file);
    }
}

#[test]
fn a_hint_is_listed_and_shown() {
    let mut window = Window::on(example("double_handled.ron"));
    window.click("Check now");
    assert!(window.shows("Hint: handled twice"));
    window.click("Show");
    assert_eq!((window.frame(), window.selected()), (120, Some("menu")));
}

#[test]
fn a_run_pauses_where_a_rule_is_broken() {
    let mut window =
        Window::on(&LAG.replace("tasks:", r#"rules: [(name: "near", holds: "get(\"player\").x < 7.0")], tasks:"#));
    window.click("Breakpoints");
    window.click("Kind of breakpoint");
    window.click("A rule is broken");
    window.enter("Rule", "near");
    window.click("Forward to a breakpoint");
    assert_eq!(window.frame(), 7);
}

#[test]
fn explore_finds_what_needs_input_and_its_finding_is_shown_and_saved_small() {
    let mut window = Window::with_player(r#"if held(\"go\") { this.x += this.speed * dt; }"#);
    window.click("Check now");
    assert!(!window.shows("Stale read"));
    window.click("Explore");
    window.click("Show");
    assert!(window.shows("Stale read") && window.x_of("player") >= 0.0 && window.frame() > 0);
    window.click("Repro…");
    window.tap(Key::Enter);
    window.until(|window| window.has_said("Saved"));
    let report = crate::check_file(window.path("scene-stale-read.ron"), &Kinds::new()).unwrap();
    assert_eq!(report.findings()[0].kind(), crate::FindingKind::StaleRead);
}
