//! What a script may declare, and what it may not.

use serde_json::json;

use crate::support::{Scratch, call, lookup, run};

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
