//! Expressions in watches, plots, breakpoints and filters; tables; and costs.

use super::*;

/// Walker number n moves n in each frame.
const WALKERS: &str = r#"Scene(
    clock: (fps: 50),
    scripts: {"Walker": "fn update(dt) { this.x += this.pace; }"},
    entities: [
        (name: "b", kind: "Walker", state: (x: 0.0, pace: 2.0)),
        (name: "a", kind: "Walker", state: (x: 0.0, pace: 1.0)),
        (name: "c", kind: "Walker", state: (x: 0.0, pace: 3.0)),
    ],
)"#;

#[test]
fn one_expression_serves_as_a_watch_a_plot_and_a_breakpoint() {
    let mut window = Window::on(WALKERS);
    window.step_frames(2);
    window.click("Watch");
    for text in ["c.x - a.x", r#"get("c").x > 20.0"#, "Walker*.x", "nobody.x"] {
        window.enter("Expression to watch", text);
    }
    for text in ["c.x - a.x = 4", "Walker*.x = [4.0, 2.0, 6.0]", "is named `nobody`"] {
        assert!(window.shows(text), "{:?}", window.snapshot().panels.watches);
    }
    window.click(r#"Break when get("c").x > 20.0 becomes true"#);
    window.click("Forward to a breakpoint");
    window.click("Plot c.x - a.x");
    window.click("Plot Walker*.x");
    let plots = &window.snapshot().panels.plots;
    assert_eq!(
        (window.frame(), plots[0].points[5], plots[1].points[5], plots[1].bounds[1][5]),
        (7, [5.0, 10.0], [5.0, 10.0], [5.0, 15.0])
    );
    window.hover(window.rect("Plot of fields").center());
    assert!(window.shows("c.x - a.x: "));
}

#[test]
fn a_breakpoint_on_a_kind_stops_only_where_its_condition_holds() {
    let mut window = Window::on(WALKERS);
    window.click("Breakpoints");
    window.write("Only if", "x > ");
    window.enter("Field", "Walker*.x");
    assert!(window.editor().options.breakpoints.is_empty() && window.has_said("`x >`"));
    window.enter("Only if", "x > 9 && pace < 3");
    window.click("Forward to a breakpoint");
    assert_eq!((window.frame(), window.next_call()), (5, Some("update of a")));

    window.enter("Condition of Walker*.x changes", "x == 30");
    window.click("Forward to a breakpoint");
    assert_eq!(window.frame(), 10);
}

#[test]
fn the_entity_filter_takes_an_expression() {
    let mut window = Window::on(WALKERS);
    window.step_frames(5);
    window.write("Filter", "x > 9");
    assert!(window.shows("Entity b") && window.shows("Entity c") && !window.shows("Entity a"));
    window.write("Filter", "z > 9");
    assert!(window.shows("is named z"));
}

#[test]
fn a_kind_opens_as_a_table_that_sorts_and_filters() {
    let mut window = Window::on(WALKERS);
    window.step_frames(2);
    window.choose("Entity a", "Table of every Walker");
    let order = |window: &Window| {
        let rows = &window.snapshot().panels.table.as_ref().unwrap().rows;
        rows.iter().flatten().map(|(actor, _)| actor.name.as_str()).collect::<String>()
    };
    assert!(window.shows("Row c: ") && order(&window) == "bac");
    window.click("Sort by x");
    assert_eq!(order(&window), "abc");
    window.click("Sort by x");
    window.write("Filter the table", "pace > 1");
    assert_eq!(order(&window), "cb");
    window.choose("Sort by x", "Who changed Walker*.x?");
    assert!(window.shows("Frame 2, update of c: 3 → 6") && window.shows("Frame 2, update of a: 1 → 2"));
}

#[test]
fn a_table_of_a_crowd_fetches_only_the_rows_in_sight() {
    let scene = r#"Scene(entities: [(name: "p", kind: "Patrol", count: 100000, state: (scatter: true))])"#;
    let mut window = Window::with_kinds(scene, &crate::stock::with_stock_kinds(Kinds::new()));
    window.click("Table");
    window.click("Sort by Name");
    window.click("Sort by Name");
    assert!(window.shows("Row p#100000:") && window.shows("100,000 rows"));
    assert!(window.snapshot().panels.table.as_ref().unwrap().rows.len() < 200);
}

#[test]
fn a_spike_shows_the_calls_of_the_frame_before_it() {
    let slow = "this.x += this.pace; if frame() == 20 && this.pace == 1.0 { for n in 0..20000 { this.x += 0.0; } }";
    let mut window = Window::on(&WALKERS.replace("this.x += this.pace;", slow));
    window.step_frames(20);
    window.click("Long frame");
    window.step_frames(9);
    window.click_at(window.rect("Scrubber").lerp_inside(egui::vec2(21.0 / 300.0, 0.1)));
    let costs = window.snapshot().panels.costs.clone().unwrap();
    assert_eq!((costs.frame, costs.by_entity[0].who.name.as_str(), costs.by_kind[0].calls), (20, "a", 3));
    assert!(window.shows("The next frame came 250 ms later"));
    window.click("Cost of Walker, update ×3");
    assert_eq!((window.frame(), window.next_call()), (20, Some("update of a")));
}
