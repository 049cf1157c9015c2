//! What a report of `check` holds, and what must not change it.

use serde_json::{Value as Json, json};

use crate::support::{Scratch, call, findings, list};

/// An entity `it`, whose code has one statement on each line. The faulty one is marked.
struct Bug {
    finding: &'static str,
    cause: Option<&'static str>,
    code: &'static str,
    state: &'static str,
}

const fn rate(cause: &'static str, state: &'static str, code: &'static str) -> Bug {
    Bug { finding: "rate-dependent", cause: Some(cause), code, state }
}

const BUGS: [Bug; 8] = [
    rate("missing-dt", "x: 0.0, y: 0.0", "this.y += dt;\nthis.x += 0.2; // here"),
    rate("missing-dt", "x: 0.0", "let goal = 9.0 * sin(time());\nthis.x += (goal - this.x) * 0.2; // here"),
    rate("dt-twice", "x: 0.0", "let step = 50.0 * dt;\nthis.x += step * dt; // here"),
    rate("chance-per-frame", "hits: 0", "let chance = 0.05;\nif rand() < chance { this.hits += 1; } // here"),
    rate(
        "dropped-remainder",
        "wait: 0.0, shots: 0",
        "this.wait += dt;\nif this.wait < 0.11 { return; }\nthis.wait = 0.0; // here\nthis.shots += 1;",
    ),
    rate("rounding", "x: 0.0", "let step = 150.0 * dt;\nthis.x += floor(step); // here"),
    Bug {
        finding: "crash",
        cause: None,
        state: "each: 0",
        code: "let steps = to_int(dt * 200.0);\nlet each = 100 / steps; // here",
    },
    Bug {
        finding: "not-finite",
        cause: None,
        state: "share: 0.0",
        code: "let steps = floor(dt * 200.0);\nthis.share = steps / steps; // here",
    },
];

#[derive(Clone, Copy, Debug)]
struct Setting {
    seed: u64,
    fps: u32,
    bystanders: usize,
    /// More entries for `entities`, and for the scene.
    more: [&'static str; 2],
}

const PLAIN: Setting = Setting { seed: 0, fps: 60, bystanders: 1, more: ["", ""] };
const LAGGING: &str = r#"(name: "trail", kind: "Trail", sort: 2, state: (x: 0.0)),"#;
const SLIDING: &str = r#"(name: "slider", kind: "Slider", state: (x: 0.0)),"#;

/// The code starts on line 2.
fn scene(code: &str, state: &str, Setting { seed, fps, bystanders, more: [entities, rest] }: Setting) -> String {
    let walker = |n| format!(r#"(name: "walker{n}", kind: "Walker", state: (x: {n}.0)),"#);
    let walkers: String = (0..bystanders).map(walker).collect();
    format!(
        r##"(seed: {seed}, clock: (fps: {fps}), {rest} scripts: {{"It": r#"fn update(dt) {{
{code}
}}"#, "Walker": "fn update(dt) {{ this.x += 2.0 * dt; }}", "Slider": "fn update(dt) {{ this.x += 0.5; }}",
"Trail": "fn update(dt) {{ this.x = get(`walker0`).x; }}"}},
entities: [{walkers} {entities} (name: "it", kind: "It", state: ({state}))])"##
    )
}

fn check(text: &str, flags: &str) -> crate::support::Ran {
    call("check", &Scratch::new().file("s.ron", text), flags, &[])
}

/// The kind, cause and first name of each finding.
fn told(text: &str) -> Vec<Json> {
    let found = findings(&Scratch::new().file("s.ron", text));
    found.iter().map(|finding| json!([finding["finding"], finding["cause"], finding["names"][0]])).collect()
}

fn is_found_in(settings: &[Setting], others: &[Json]) {
    for (bug, setting) in BUGS.iter().flat_map(|bug| settings.iter().map(move |setting| (bug, *setting))) {
        let mut found = told(&scene(bug.code, bug.state, setting));
        let own: Vec<Json> = found.extract_if(.., |finding| finding[2] == "it").collect();
        assert_eq!(own, [json!([bug.finding, bug.cause, "it"])], "{} in {setting:?}", bug.code);
        assert_eq!(found, others, "{} in {setting:?}", bug.code);
    }
}

#[test]
fn each_bug_is_placed_at_its_statement() {
    for bug in &BUGS {
        let nth = bug.code.lines().position(|line| line.ends_with("// here")).unwrap();
        let report = check(&scene(bug.code, bug.state, PLAIN), "").out;
        assert!(report.starts_with(bug.finding) && report.contains(&format!("s.ron:{}:", nth + 2)), "{report}");
    }
}

#[test]
fn the_seed_changes_no_report() {
    is_found_in(&[1, 77].map(|seed| Setting { seed, ..PLAIN }), &[]);
}

#[test]
fn the_played_rate_changes_no_report() {
    is_found_in(&[30, 144].map(|fps| Setting { fps, ..PLAIN }), &[]);
}

#[test]
fn bystanders_change_no_report() {
    is_found_in(&[Setting { bystanders: 40, ..PLAIN }], &[]);
}

#[test]
fn a_second_bug_adds_its_own_finding_and_hides_none() {
    is_found_in(&[Setting { more: [LAGGING, ""], ..PLAIN }], &[json!(["stale-read", null, "trail"])]);
    is_found_in(&[Setting { more: [SLIDING, ""], ..PLAIN }], &[json!(["rate-dependent", "missing-dt", "slider"])]);
}

#[test]
fn an_allow_hides_nothing_else() {
    let allow = r#"allow: [(finding: "rate-dependent", names: ["slider"], why: "it counts frames")],"#;
    is_found_in(&[Setting { more: [SLIDING, allow], ..PLAIN }], &[]);
}

#[test]
fn the_frame_given_is_the_onset() {
    let text = scene("if time() > 2.0 { this.x += 0.2; }", "x: 0.0", PLAIN);
    let frame = check(&text, "--json").json(1)["findings"][0]["frame"].as_u64().unwrap();
    assert!((120..=123).contains(&frame), "{frame}");
}

#[test]
fn a_teleport_that_a_controller_undoes_is_a_lost_write() {
    let text = r#"(scripts: {
            "Tram": "fn update(dt) { this.along += dt; this.x = 3.0 * this.along; }",
            "Gate": "fn run(dt) { let tram = get(`tram`); if pressed(`e`) { tram.x = 50.0; } }"},
        tasks: [(name: "gate", kind: "Gate", sort: 2)], input: [(at: 1.0, press: "e")],
        entities: [(name: "tram", kind: "Tram", state: (along: 0.0, x: 0.0))])"#;
    assert_eq!(told(text), [json!(["lost-write", null, "gate"])]);
}

#[test]
fn a_stopwatch_that_is_started_again_is_no_lost_write() {
    let code = "fn fixed_update(dt) { if time() > 1.0 && time() < 1.1 { this.idle += dt; } }
                fn update(dt) { if time() < 2.0 { this.idle = 0.0; } }";
    assert_eq!(findings(&Scratch::new().script(code, "idle: 0.0")), [] as [Json; 0]);
}

#[test]
fn a_task_that_never_ran_is_listed_as_untested() {
    let rest = r#"tasks: [(name: "late", kind: "Late", delay: 60.0)],"#;
    let text = scene("this.x += dt;", "x: 0.0", Setting { more: ["", rest], ..PLAIN })
        .replace(r#""Walker": "#, r#""Late": "fn run(dt) {}", "Walker": "#);
    let report = check(&text, "--json").json(0);
    assert!(list(&report["untested"]).iter().any(|entry| entry.to_string().contains("late")), "{report}");
}
