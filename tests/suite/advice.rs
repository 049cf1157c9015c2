//! The advice is true. For each cause and each hint, a faulty game gets one report, which blames the faulty code. The
//! game is then changed as that report says, and gets none.

use crate::support::{Scratch, reports};

struct Case {
    /// The cause, or else the kind of report, and a part of its advice.
    report: [&'static str; 2],
    /// The code and the state of the entity `it`, which is at fault. More of its settings may follow a semicolon.
    it: [&'static str; 2],
    /// The same for `other`, which is correct, runs later, and mostly ends up different too.
    other: [&'static str; 2],
    /// More entries for the scene.
    more: &'static str,
    /// Each way to follow the advice: what to replace, and with what.
    cures: &'static [[&'static str; 2]],
}

const SHOWS_X: [&str; 2] = ["fn update(dt) { this.sum += get(`it`).x * dt; }", "sum: 0.0"];
const PRESSES: &str = r#"input: [(at: 0.503, press: "go"), (at: 0.62, release: "go"), (at: 1.507, press: "go"), (at: 1.62, release: "go")],"#;
const IN_THE_STEP: [&str; 2] = ["fn update(dt) { /* it */", "fn fixed_update(dt) {"];
/// It pauses the game for a second after `go`, by the real-time clock `now`, which it keeps for everyone.
const MENU: &str = "fn update(dt) { this.now += real_dt();
    if pressed(`go`) { this.shuts = this.now + 1.0; set_time_scale(0.0); }
    if this.shuts > 0.0 && this.now >= this.shuts { this.shuts = 0.0; set_time_scale(1.0); } }";

const fn plain(report: [&'static str; 2], it: [&'static str; 2], cures: &'static [[&'static str; 2]]) -> Case {
    Case { report, it, other: SHOWS_X, more: "", cures }
}

const FORMULAS: &[Case] = &[
    plain(
        ["missing-dt", "multiply the change by dt"],
        ["fn update(dt) { this.x += 0.2; }", "x: 0.0"],
        &[["0.2", "12.0 * dt"]],
    ),
    plain(
        ["missing-dt", "use `exp(-rate * dt)`"],
        ["fn update(dt) { this.x += (9.0 * sin(time()) - this.x) * 0.2; }", "x: 0.0"],
        &[["0.2", "(1.0 - exp(-12.0 * dt))"]],
    ),
    plain(
        ["dt-twice", "multiply by dt once"],
        ["fn update(dt) { let v = 50.0 * dt; this.x += v * dt; }", "x: 0.0"],
        &[["50.0 * dt", "50.0"]],
    ),
    Case {
        more: PRESSES,
        ..plain(
            ["dt-on-a-distance", "leave dt out"],
            ["fn update(dt) { if pressed(`go`) { this.x += 60.0 * dt; } }", "x: 0.0"],
            &[["60.0 * dt", "1.0"]],
        )
    },
    plain(
        ["chance-per-frame", "`rate * dt`"],
        ["fn update(dt) { if rand() < 0.05 { this.x += 1; } }", "x: 0"],
        &[["0.05", "3.0 * dt"]],
    ),
    plain(
        ["rounding", "keep the exact value"],
        ["fn update(dt) { this.x += floor(150.0 * dt); }", "x: 0.0"],
        &[["floor", ""]],
    ),
    plain(
        ["dropped-remainder", "in a loop, subtract"],
        [
            "fn update(dt) { this.t += dt; if this.t >= 0.0213 { this.t = 0.0; this.x += 1; this.label = `${this.x}`; } }",
            r#"x: 0, t: 0.0, label: """#,
        ],
        &[["if this.t >= 0.0213 { this.t = 0.0;", "while this.t >= 0.0213 { this.t -= 0.0213;"]],
    ),
    plain(
        ["wrong-clock", "the `dt` that the step is given"],
        ["fn fixed_update(dt) { this.x += 4.0 * real_dt(); }", "x: 0.0"],
        &[["real_dt()", "dt"]],
    ),
    plain(
        ["crash", "a count of steps can be 0"],
        ["fn update(dt) { this.x = 100 / to_int(dt * 200.0) * 0; }", "x: 0"],
        &[["to_int(dt * 200.0)", "max(1, to_int(dt * 200.0))"]],
    ),
    Case {
        more: "tiers: (dt: Frame),",
        ..plain(
            ["tier-dt", "`dt` to `Elapsed`"],
            ["fn update(dt) { this.x += dt; }", "x: 0.0; tier: Medium"],
            &[["Frame", "Elapsed"]],
        )
    },
];

const STEPS: &[Case] = &[
    Case {
        other: ["fn update(dt) { if get(`it`).there { this.open += dt; } }", "open: 0.0"],
        ..plain(
            ["skipped-test", "reached or passed the place"],
            [
                "fn update(dt) { /* it */ if this.there { return; }
                    if abs(3.04 - this.x) > 0.03 { this.x += sign(3.04 - this.x) * 3.0 * dt; } else { this.there = true; } }",
                "x: 0.0, there: false",
            ],
            &[["> 0.03", "> 3.0 * dt"], IN_THE_STEP],
        )
    },
    plain(
        ["unstable-step", "small steps"],
        ["fn update(dt) { /* it */ let n = 1; for i in 0..n { this.x += (3.0 * sin(time()) - this.x) * 60.0 * dt / n; } }", "x: 0.0"],
        &[["let n = 1", "let n = 1 + to_int(dt / 0.01)"], IN_THE_STEP],
    ),
    plain(
        ["long-frame", "set the direction outright"],
        ["fn update(dt) { /* it */ this.x += this.dir * 9.0 * dt; if abs(this.x) > 6.0 { this.dir = -this.dir; } }", "x: 4.01, dir: 1.0"],
        &[["= -this.dir", "= -1.0 * sign(this.x)"], IN_THE_STEP],
    ),
    plain(["other", "to the change per second"], ["fn update(dt) { this.x += max(0.0, 40.0 * dt - 0.25); }", "x: 0.0"], &[["40.0 * dt - 0.25)", "40.0 - 15.0) * dt"]]),
    plain(["other", "a minimum"], ["fn update(dt) { this.x += max(0.25, 18.0 * dt); }", "x: 0.0"], &[["0.25, 18.0 * dt)", "15.0, 18.0) * dt"]]),
    plain(["other", "a cap"], ["fn update(dt) { /* it */ this.x += min(0.05, 3.0 * dt); }", "x: 0.0"], &[["0.05, 3.0 * dt)", "3.0, 3.0) * dt"], IN_THE_STEP]),
    Case {
        other: ["fn fixed_update(dt) { let it = get(`it`); if it.jump { this.jumps += 1; } it.jump = false; }", "jumps: 0"],
        more: PRESSES,
        ..plain(["lost-input", "keep the press until"], ["fn update(dt) { this.jump = pressed(`go`); }", "jump: false"], &[["= pressed", "|= pressed"]])
    },
    Case {
        other: ["fn fixed_update(dt) { let it = get(`it`); this.v += it.force * dt; it.force = 0.0; }", "v: 0.0"],
        ..plain(["fed-per-frame", "feed it in `fixed_update`"], ["fn update(dt) { /* it */ this.force += 6.0; }", "force: 0.0"], &[IN_THE_STEP])
    },
];

const HINTS: &[Case] = &[
    Case {
        other: [MENU, "now: 0.0, shuts: 0.0; sort: 1"],
        more: PRESSES,
        ..plain(
            ["ignores-pause", "by the game's clock"],
            ["fn update(dt) { if get(`other`).now > 2.0 { this.x += dt; } }", "x: 0.0"],
            &[["get(`other`).now", "time()"]],
        )
    },
    Case {
        other: [MENU, "now: 0.0, shuts: 0.0"],
        more: r#"input: [(at: 0.5, press: "go")], tasks: [(name: "physics", kind: "Physics", sort: 20)],"#,
        ..plain(
            ["ignores-pause", "add nothing to it while the game is paused"],
            ["fn update(dt) { this.force += 4.0; }", "force: 0.0, v: 0.0"],
            &[["this.force += 4.0;", "if dt > 0.0 { this.force += 4.0; }"]],
        )
    },
    Case {
        other: ["fn update(dt) { if this.taken { kill(me()); } }", "taken: false, x: 1.0"],
        ..plain(
            ["double-handled", "let it choose one taker itself"],
            [
                "fn update(dt) { for kit in all(`Other`) { if time() > kit.x { this.hp += 40; kit.taken = true; } } }",
                "hp: 0; count: 2",
            ],
            &[[
                r#"for kit in all(`Other`) { if time() > kit.x { this.hp += 40; kit.taken = true; } } }", "Other": "fn update(dt) { if this.taken {"#,
                r#"}", "Other": "fn update(dt) { if time() > this.x { let taker = get(`it#1`); taker.hp += 40;"#,
            ]],
        )
    },
    Case {
        other: [
            "fn fixed_update(dt) { this.was = this.x; this.x += dt; } fn draw() { circle(lerp(this.was, this.x, alpha()), 0.0, 0.3, `red`); }",
            "x: 0.0, was: 0.0",
        ],
        more: r#"clock: (fixed_hz: 10), input: [(at: 1.01, press: "go")],"#,
        ..plain(
            ["spawn-glitch", "a previous position that is the same"],
            ["fn update(dt) { if pressed(`go`) { add_entity(`Other`, #{ x: 9.0, was: 0.0 }); } }", ""],
            &[["x: 9.0, was: 0.0", "x: 9.0, was: 9.0"]],
        )
    },
    Case {
        other: [
            "fn fixed_update(dt) { this.was = this.x; this.x += dt; } fn draw() { circle(lerp(this.was, this.x, alpha()), 0.0, 0.3, `red`); }",
            "x: 0.0, was: 0.0",
        ],
        more: r#"clock: (fixed_hz: 10), input: [(at: 1.01, press: "go")],"#,
        ..plain(
            ["streak", "move its previous position by as much"],
            ["fn update(dt) { if pressed(`go`) { let other = get(`other`); other.x += 9.0; } }", ""],
            &[["other.x += 9.0;", "other.x += 9.0; other.was += 9.0;"]],
        )
    },
];

impl Case {
    fn scene(&self) -> String {
        let Self { it: [it, state], other: [other, other_state], more, .. } = self;
        let entity = |name: &str, kind: &str, state: &str| {
            let (state, setting) = state.split_once(';').unwrap_or((state, ""));
            format!(r#"(name: "{name}", kind: "{kind}", state: ({state}), {setting})"#)
        };
        let physics = "fn run(dt) { let it = get(`it`); if dt > 0.0 { it.v += it.force * dt; it.force = 0.0; } }";
        format!(
            r#"({more} scripts: {{"It": "{it}", "Other": "{other}", "Physics": "{physics}"}}, entities: [{}, {}])"#,
            entity("it", "It", state),
            entity("other", "Other", other_state)
        )
    }
}

fn follow_the_advice(cases: &[Case]) {
    let scratch = Scratch::new();
    for case @ Case { report: [name, advice], cures, .. } in cases {
        let scene = case.scene();
        let found = reports(&scratch.file("faulty.ron", &scene), "--seconds 3");
        let report = format!("{found:#?}");
        assert!(
            found.len() == 1 && [&found[0]["cause"], &found[0]["finding"]].contains(&&(*name).into()),
            "{name}: {report}"
        );
        assert!(
            found[0]["kinds"].as_array().unwrap().contains(&"It".into()) && report.contains(advice),
            "{name}: {report}"
        );
        // The fixed step is offered only where a replay has shown that it cures.
        assert!(!cures.contains(&IN_THE_STEP) || report.contains("`fixed_update`"), "{name}: {report}");
        for [from, to] in *cures {
            assert!(scene.contains(from), "{name} has no {from}");
            let left = reports(&scratch.file("cured.ron", scene.replacen(from, to, 1)), "--seconds 3");
            assert!(left.is_empty(), "{name}, with {to}: {left:#?}");
        }
    }
}

#[test]
fn advice_on_a_formula_cures_it() {
    follow_the_advice(FORMULAS);
}

#[test]
fn advice_on_what_happens_within_a_frame_cures_it() {
    follow_the_advice(STEPS);
}

#[test]
fn advice_in_a_hint_cures_it() {
    follow_the_advice(HINTS);
}
