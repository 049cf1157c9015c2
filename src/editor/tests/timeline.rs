//! The timeline's lanes, and the values under the pointer.

use super::*;

const EVENTS: &str = r#"Scene(
    clock: (fps: 50),
    scripts: {
        "Gun": "fn update(dt) { if pressed(\"fire\") { add_entity(\"Shot\", #{ left: 30 }); } if frame() == 80 { print(\"click\"); } }",
        "Shot": "fn update(dt) { this.left -= 1; if this.left == 0 { kill(me()); } }",
    },
    entities: [(name: "gun", kind: "Gun")],
    input: [(at: 0.39, press: "fire")],
)"#;

#[test]
fn a_lane_says_what_happened_and_a_click_goes_there() {
    let mut window = Window::on(EVENTS);
    window.enter("Go to frame", "100");
    window.tap(Key::B);
    window.step_frames(20);
    for (lane, frame, what) in [
        ("Input", 20, "press fire"),
        ("Spawns", 20, "Shot gun#1"),
        ("Kills", 50, "Shot gun#1"),
        ("Log", 80, "gun: click"),
        ("Bookmarks", 100, "Bookmark"),
    ] {
        let at = window.rect(&format!("Lane of {lane}")).lerp_inside(egui::vec2((frame as f32 + 1.0) / 300.0, 0.5));
        window.hover(at);
        assert!(window.shows(&format!("{lane} in frame {frame}")) && window.shows(what), "{lane}");
        window.click_at(at);
        assert_eq!(window.frame(), frame);
    }
    assert!(!window.shows("Lane of Findings"));
}

#[test]
fn findings_have_a_lane_and_medians_say_what_they_are_over() {
    let mut window = Window::on(LAG);
    window.step_frames(30);
    window.click("Check now");
    let frame = window.snapshot().panels.findings.list[0].frame;
    window.click_at(window.rect("Lane of Findings").lerp_inside(egui::vec2(frame as f32 / 300.0, 0.5)));
    assert_eq!(window.frame(), frame);
    window.click("Graphs");
    window.hover(window.harness.query_all_by_label("dt, ms").last().unwrap().rect().center());
    assert!(window.shows("real: 20") && window.shows("Frames 1 to 30"));
}

#[test]
fn a_long_search_back_shows_how_far_it_is_and_can_be_cancelled() {
    use std::sync::atomic::{AtomicBool, Ordering};
    static IS_SLOW: AtomicBool = AtomicBool::new(false);
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Slow {}
    impl crate::sim::Entity for Slow {
        fn update(&mut self, _: &mut crate::sim::Cx) {
            std::thread::sleep(Duration::from_millis(if IS_SLOW.load(Ordering::Relaxed) { 20 } else { 0 }));
        }
    }
    let mut window =
        Window::with_kinds(r#"Scene(entities: [(name: "s", kind: "Slow")])"#, &Kinds::new().entity::<Slow>("Slow"));
    window.enter("Go to frame", "9000");
    window.choose("Entity s", "Break when it is killed");
    IS_SLOW.store(true, Ordering::Relaxed);
    window.harness.key_press_modifiers(Modifiers::SHIFT, Key::F8);
    window.until(|window| window.snapshot().status.searching.is_some_and(|share| share > 0.0));
    window.harness.run_steps(3);
    window.click("Cancel the search");
    assert!(window.frame() == 9000 && !window.has_said("No breakpoint is hit"));
}

#[test]
fn a_fields_small_graph_shows_the_value_under_the_pointer() {
    let mut window = Window::on(LAG);
    window.step_frames(10);
    window.hover(window.rect("player.x").right_center() + egui::vec2(8.0, 0.0));
    assert!(window.shows("Frame 0: 0"));
}
