//! Corners of the loop's rules that the contract's scenes do not reach.

use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_close, call, list, lookup, run, trace};

fn result(scene: &str, pace: &str) -> Json {
    run(&Scratch::new().file("s.ron", scene), pace)
}

#[track_caller]
fn holds(scene: &str, pace: &str, values: &Json) {
    let result = result(scene, pace);
    for (key, want) in values.as_object().unwrap() {
        assert_close(&lookup(&result, key), want, key);
    }
}

#[test]
fn two_presses_within_one_step_show_in_two_steps() {
    let scene = r#"(scripts: {"P": "fn fixed_update(dt) { if pressed(`a`) { this.at.push(frame()); } }"},
        entities: [(name: "p", kind: "P", state: (at: []))],
        input: [(at: 0.001, press: "a"), (at: 0.002, press: "a"), (at: 0.003, release: "a"), (at: 0.004, press: "a")])"#;
    holds(scene, "--frames 5", &json!({ "p.at": [1, 2] }));
}

#[test]
fn fixed_tasks_run_in_each_step_on_their_side_of_the_entities() {
    let scene = r#"(scripts: {"E": "fn fixed_update(dt) {}", "T": "fn run(dt) {}"}, entities: [(name: "e", kind: "E")],
        tasks: [(name: "after", kind: "T", sort: 5, fixed: true), (name: "before", kind: "T", sort: 4, fixed: true),
                (name: "late", kind: "T", sort: 9, fixed: true, delay: 0.02)])"#;
    let frames = trace(&Scratch::new().file("s.ron", scene), "--frames 1 --fps 30");
    let in_steps = list(&frames[0]["calls"]).iter().filter(|call| !call["step"].is_null());
    let order: Vec<&Json> =
        in_steps.map(|call| if call["entity"].is_null() { &call["task"] } else { &call["entity"] }).collect();
    assert_eq!(order, ["before", "e", "after", "before", "e", "after", "late"]);
}

#[test]
fn fast_forward_raises_the_step_limit() {
    let scene = r#"(clock: (time_scale: 8, max_steps: 2), scripts: {"M": "fn fixed_update(dt) { this.n += 1; }"},
        entities: [(name: "m", kind: "M", state: (n: 0))])"#;
    holds(scene, "--frames 10", &json!({ "m.n": 80 }));
}

#[test]
fn no_time_is_lost_or_doubled_by_changes_within_the_pass() {
    // `boss` changes one entity that has run in this frame and one that has not.
    let scene = r##"(scripts: {
            "M": "fn update(dt) { this.total += dt; }",
            "B": r#"fn update(dt) { for name in ["early", "late"] {
                if frame() == 5 { set_tier(get(name), "Medium"); } if frame() == 30 { set_tier(get(name), "High"); } } }"#},
        entities: [(name: "early", kind: "M", state: (total: 0.0)), (name: "boss", kind: "B"), (name: "late", kind: "M", state: (total: 0.0))])"##;
    holds(scene, "--frames 60", &json!({ "early.total": 1.0, "late.total": 1.0 }));
}

#[test]
fn a_staggered_entity_keeps_its_phase_as_others_come_and_go() {
    let scene = |churn: &str| {
        format!(
            r##"(tiers: (stagger: true), scripts: {{
            "N": "fn update(dt) {{ this.at.push(frame()); }}", "C": r#"fn run(dt) {{ {churn} }}"#}},
        tasks: [(name: "churn", kind: "C", every: 0.1)], entities: [(name: "n", kind: "N", tier: Low, count: 30, state: (at: []))])"##
        )
    };
    let churn = r#"kill(all("N")[0]); add_entity("N", #{ at: [] }, #{ tier: "Low" });"#;
    let [calm, busy] = ["", churn].map(|churn| lookup(&result(&scene(churn), "--frames 120"), "n#29.at"));
    assert_eq!((list(&calm).len(), &calm), (5, &busy));
}

#[test]
fn time_does_not_count_for_any_entity_while_entity_update_is_disabled() {
    for stagger in [false, true] {
        let scene = format!(
            r##"(tiers: (stagger: {stagger}), scripts: {{"N": "fn update(dt) {{ this.total += dt; }}",
            "P": r#"fn run(dt) {{ set_task_enabled("entityUpdate", frame() < 30 || frame() >= 150); }}"#}},
        tasks: [(name: "pause", kind: "P")], entities: [(name: "n", kind: "N", tier: Medium, state: (total: 0.0))])"##
        );
        let total = lookup(&result(&scene, "--frames 180"), "n.total").as_f64().unwrap();
        assert!((0.7..1.05).contains(&total), "{total} s, with stagger {stagger}");
    }
}

#[test]
fn names_and_random_streams_do_not_depend_on_list_order() {
    let scene = |order: [&str; 2]| {
        let entities = order.map(|name| format!(r#"(name: "{name}", kind: "S")"#)).join(",");
        format!(
            r#"(seed: 4, entities: [{entities}], scripts: {{"D": "fn update(dt) {{ this.r = rand(); }}",
            "S": "fn update(dt) {{ if frame() == 1 {{ add_entity(`D`, #{{}}); }} }}"}})"#
        )
    };
    let [one, other] = [["a", "b"], ["b", "a"]].map(|order| result(&scene(order), "--frames 3"));
    assert!(lookup(&one, "a#1.r").is_f64() && lookup(&one, "a#1.r") != lookup(&one, "b#1.r"));
    assert_eq!(lookup(&one, "a#1.r"), lookup(&other, "a#1.r"));
}

#[test]
fn a_paused_task_keeps_its_countdown() {
    let scene = r#"(scripts: {"Bell": "", "Ring": "fn run(dt) { let bell = get(`bell`); bell.at = frame(); bell.slept = dt; Flow::Done }",
            "Pause": "fn run(dt) { if frame() == 10 || frame() == 40 { set_task_enabled(`ring`, frame() == 40); } }"},
        tasks: [(name: "ring", kind: "Ring", delay: 0.5), (name: "pause", kind: "Pause")], entities: [(name: "bell", kind: "Bell")])"#;
    holds(scene, "--frames 70", &json!({ "bell.at": 60, "bell.slept": 0.5 }));
}

#[test]
fn scripts_share_helpers_have_defaults_and_reach_rust_kinds() {
    let scene = r#"(helpers: "fn half(n) { n / 2.0 }", scripts: {"S": "fn defaults() { #{ a: 8, pos: #{ x: 1, y: 2 } } }
            fn update(dt) { this.b = half(this.a); this.c = lerp(0, 10, clamp(7, 0, 0.5)); let p = get(`p`); p.speed = 0; this.x = p.x; }"},
        entities: [(name: "s", kind: "S", state: (pos: (y: 5))), (name: "p", kind: "Patrol", state: (x: 3))])"#;
    holds(scene, "", &json!({ "s.b": 4, "s.c": 5, "s.pos.x": 1, "s.pos.y": 5, "s.x": 3, "p.speed": 0 }));
}

#[test]
fn misuse_from_a_script_names_what_was_misused() {
    let scratch = Scratch::new();
    for (code, cause) in [
        (
            "fn update(dt) { if frame() == 1 { this.h = add_entity(`It`, #{ x: 1 }); kill(this.h); this.h.x; } else { this.h.x; } }",
            "destroyed",
        ),
        ("fn update(dt) { remove_task(`render`); }", "built in"),
        ("fn update(dt) { set_time_scale(-1); }", "time_scale"),
        ("fn update(dt) { set_tier(me(), `Lo`); }", "did you mean `Low`"),
        ("fn update(dt) { add_task(`t`, `It`); }", "defines no `run(dt)`"),
    ] {
        call("run", &scratch.script(code, ""), "", &[]).fails_with(1, &["`it`", cause]);
    }
    let buffered = r#"(double_buffer: ["B"], scripts: {"B": "fn update(dt) { for b in all(`B`) { b.x += 1; } }"},
        entities: [(name: "b", kind: "B", count: 2, state: (x: 0))])"#;
    call("run", &scratch.file("b.ron", buffered), "", &[])
        .fails_with(1, &["`b#2` cannot be written", "double-buffered"]);
}

#[test]
fn draw_can_change_nothing_and_costs_nothing_unwatched() {
    let scratch = Scratch::new();
    let scene = scratch.script("fn draw() { this.x += 1; }", "x: 0");
    assert_eq!(lookup(&run(&scene, ""), "it.x"), 0);
    call("check", &scene, "", &[]).fails_with(1, &["`draw` cannot change state"]);
}
