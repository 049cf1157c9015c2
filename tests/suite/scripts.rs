//! What a script may declare, and what it may not.

use serde_json::json;

use crate::support::{Scratch, call, list, lookup, report, run};

#[test]
fn constants_of_a_script_and_of_the_helpers_reach_its_functions() {
    let scene = r#"(helpers: "const GRAVITY = 10;", entities: [(name: "it", kind: "It")],
        scripts: {"It": "const A = 2; const B = [A * 3]; fn update(dt) { this.x = global::B[0] + global::GRAVITY; }"})"#;
    assert_eq!(lookup(&run(&Scratch::new().file("s.ron", scene), "--frames 2"), "it.x"), json!(16));
}

#[test]
fn code_that_would_never_run_is_refused_at_its_line() {
    for (code, message) in [
        ("\nfn fixedUpdate(dt) { this.x = 1; }", "`fixedUpdate` is never called; did you mean `fixed_update`?"),
        ("\nfn OnDestroy() {}", "did you mean `destroy`?"),
        ("\nfn udpate(dt) {}", "did you mean `update`?"),
        ("\nfn draw(dt) {}", "`draw` takes no parameters"),
        ("\nlet speed = 4.0; fn update(dt) {}", "make it a field of the state, or a `const`"),
        ("\nkill(me());", "put it in `fn update(dt)"),
        ("\nconst A = nothing();", "nothing"),
    ] {
        call("run", &Scratch::new().script(code, "x: 0"), "", &[]).fails_with(2, &["s.ron:2:", message]);
    }
    call("run", &Scratch::new().script("const A = 1; const A = 2;", ""), "", &[])
        .fails_with(2, &["`A` is defined twice"]);
}

#[test]
fn a_function_may_resemble_a_hook_if_it_is_called() {
    let code = "fn on_update() { this.x += 1; } fn fun() {} fn fixed_update(dt) { this.on_update(); };";
    assert_eq!(lookup(&run(&Scratch::new().script(code, "x: 0"), "--frames 3"), "it.x"), json!(3));
}

#[test]
fn a_constant_without_its_prefix_is_told_of_it() {
    let scratch = Scratch::new();
    let scene = scratch.script("const SPEED = 4; fn update(dt) { this.x += SPEED; }", "x: 0");
    call("run", &scene, "", &[]).fails_with(1, &["a constant is `global::SPEED`"]);
}

#[test]
fn the_time_scale_reads_as_it_was_set() {
    let code = "fn update(dt) { set_time_scale(time_scale() * 2); this.x = time_scale(); }";
    assert_eq!(lookup(&run(&Scratch::new().script(code, ""), "--frames 3"), "it.x"), json!(8.0));
}

#[test]
fn sorting_an_entity_of_the_list_says_what_it_lacks() {
    let scratch = Scratch::new();
    let scene = scratch.script("fn update(dt) { set_sort(`ended`, 1); set_sort(`it`, 1); }", "");
    call("run", &scene, "", &[]).fails_with(1, &["`it` has no task of its own"]);
}

/// Each expression must be true, in a state with floats that scripts cannot spell.
#[track_caller]
fn all_hold(expressions: &[impl AsRef<str>]) {
    let pushes: Vec<String> =
        expressions.iter().map(|each| format!("this.got.push({{ {} }});\n", each.as_ref())).collect();
    let code = format!("fn update(dt) {{ let inf = this.far; let nan = this.lost;\n{} }}", pushes.concat());
    let got = lookup(&run(&Scratch::new().script(&code, "got: [], far: inf, lost: NaN"), "--frames 1"), "it.got");
    let wrong = expressions.iter().zip(list(&got)).filter(|(_, got)| **got != true).map(|(each, _)| each.as_ref());
    assert_eq!((list(&got).len(), wrong.collect::<Vec<&str>>()), (expressions.len(), Vec::new()));
}

#[test]
fn numbers_compare_as_in_rust_whether_constant_or_not() {
    let numbers = [
        ("0", 0.0),
        ("1", 1.0),
        ("(-0.0)", -0.0),
        ("1e-17", 1e-17),
        ("0.9999999999999999", 0.999_999_999_999_999_9),
        ("1.0", 1.0),
        ("1e308", 1e308),
        ("inf", f64::INFINITY),
        ("(-1.0 / 0.0)", f64::NEG_INFINITY),
        ("nan", f64::NAN),
        ("(0.0 / 0.0)", f64::NAN),
    ];
    let mut expressions = Vec::new();
    for ((left, a), (right, b)) in numbers.iter().flat_map(|a| numbers.iter().map(move |b| (a, b))) {
        for (operator, holds) in
            [("==", a == b), ("!=", a != b), ("<", a < b), ("<=", a <= b), (">", a > b), (">=", a >= b)]
        {
            expressions.push(format!("({left} {operator} {right}) == {holds}"));
        }
        for (same, holds) in [
            (format!("{left} in [{right}]"), a == b),
            (format!("[{right}].index_of({left}) == 0"), a == b),
            (format!("[[{left}]] == [[{right}]]"), a == b),
            (format!("#{{ x: {left} }} != #{{ x: {right} }}"), a != b),
        ] {
            expressions.push(format!("({same}) == {holds}"));
        }
        expressions.push(format!("let both = [{left}, {right}]; both.dedup(); (both.len == 1) == {}", a == b));
    }
    all_hold(&expressions);
}

#[test]
fn other_values_compare_as_in_rhai() {
    all_hold(&[
        r#""a" < "b" && 'a' == "a" && 'a' < 'b' && false < true && (1..3) == (1..3)"#,
        r#"() == () && 1 != () && "1" != 1 && !("1" < 1) && !(() < 1) && this.missing == ()"#,
        "me() == this && me() != () && 9007199254740993 > 9007199254740992",
        "1 + 1 == 2 && 1 < 2 == true && 1 in [1] == true && () ?? 1 < 2 && 1 >-1",
    ]);
    call("run", &Scratch::new().script("fn update(dt) { [1] < [2] }", ""), "", &[])
        .fails_with(1, &["s.ron:1:", "< (array"]);
}

#[test]
fn min_max_ranges_and_switch_are_as_in_rust() {
    all_hold(&[
        "[min(nan, 1.0), min(1.0, nan), max(nan, 1), max(1, nan), min(inf, 1.0)] == [1, 1, 1, 1, 1]",
        "max(1.0, inf) == inf && max(0.0, 1e-17) == 1e-17 && type_of(max(1, 2)) == `i64`",
        "0.5 in 0..1 && 1.0 !in 0..1 && 1.0 in 0..=1 && nan !in 0..1 && inf !in 0..1",
        "switch round(-0.2) { 0.0 => true, _ => false }",
        "switch -0.0 { 0.0 => true, _ => false }",
        "switch[-1.0 * 0.0, 1]{ [0.0, 1] => true, _ => false }",
        "switch 1e-17 { 0.0 => false, 0..1 => true }",
        "switch 0.9999999999999999 { 1.0 => false, 1..2 => false, _ => true }",
        "switch nan { 0.0 => false, 0..9 => false, _ => true }",
        "switch this.far { 0..9 => false, _ => true }",
        r#"let light_switch = "a switch"; `switch ${switch light_switch { "a switch" => 1 }} switch`.split('w') == ["s", "itch 1 s", "itch"]"#,
    ]);
    let scratch = Scratch::new();
    let scene = scratch.script("\nfn update(dt) { switch nothing { _ => 1 } }", "");
    call("run", &scene, "", &[]).fails_with(1, &["s.ron:2:24", "no variable `nothing`"]);
}

#[test]
fn an_array_is_sorted_or_the_call_fails() {
    all_hold(&[
        "let a = [3.0, nan, inf, 1, -nan, 2.5]; a.sort(); `${a}` == `${[1, 2.5, 3.0, inf, nan, nan]}`",
        "this.a = [0.3, 0.1, 0.2]; this.a.sort(|a, b| a - b); this.a == [0.1, 0.2, 0.3]",
        "this.a.sort_desc(); this.a == [0.3, 0.2, 0.1]",
        "[inf, 1e-17, 0.0].order(|a, b| a < b) == [0.0, 1e-17, inf] && [1, 2].order_by(|a, b| b - a) == [2, 1]",
        "[`b`, `a`].order() == [`a`, `b`] && [1, 2].order_desc() == [2, 1]",
        "let a = [1, 2, 5]; a.dedup(|a, b| b - a == 1); a == [1, 5]",
    ]);
    for (code, message) in [
        ("[2, 1].sort(|a, b| a.nothing())", "nothing"),
        ("[2, 1].dedup(|a, b| a.nothing())", "nothing"),
        ("[2, 1].sort(|a, b| `less`)", "the comparer gave"),
        ("[2.0, this.lost].sort(|a, b| a - b)", "the comparer gave `NaN`"),
        ("[2, `a`].sort()", "have no order"),
        ("const A = [2, 1]; A.sort()", "constant"),
        ("to_int(this.lost)", "no integer for NaN"),
    ] {
        let scratch = Scratch::new();
        let scene = scratch.script(&format!("fn update(dt) {{ {code}; }}"), "lost: NaN");
        call("run", &scene, "", &[]).fails_with(1, &[message]);
    }
}

#[test]
fn rules_compare_with_infinity() {
    let scene = r#"(scripts: {"T": ""}, entities: [(name: "t", kind: "T", state: (wait: inf, speed: inf))], rules: [
        (name: "never negative", holds: "switch t.wait { 0.0 => false, _ => t.wait >= 0.0 }"),
        (name: "never too fast", holds: "!(t.speed > 100.0)"),
    ])"#;
    let report = report(&Scratch::new().file("s.ron", scene), "--seconds 0.1");
    let [finding] = list(&report["findings"]) else { panic!("{report}") };
    assert!(finding["message"].as_str().unwrap().contains("never too fast"), "{report}");
    assert!(!report["untested"].to_string().contains("never negative"), "{report}");
}
