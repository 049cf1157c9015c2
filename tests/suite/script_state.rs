//! `this` and handles act as a map does in plain Rhai.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tickscope::{Cx, Entity, Game, Kinds, Scene};

use crate::support::{Dice, Scratch, call, lookup, read, run};

const HELPERS: &str = "
    fn nudge(d) { this.x += d; this }
    fn bump() { this += 1; }
    fn swap() { this.reverse(); }
    fn take() { this.list.pop() ?? 0 }
    fn grow() { this.n = 10; 1 }
    fn whole() { this.list }
    fn become(other) { this = other; }
    fn peek() { this.x }";

const START: &str = r#"#{ n: 1, text: "abc", pos: #{ x: 0, y: 2 }, list: [3, 1, 2], grid: [[1, 2], [3, 4]],
    units: [#{ x: 1, bag: [5] }, #{ x: 2, bag: [] }], deep: #{ a: #{ b: #{ x: 7 } } }, seen: [] }"#;

/// `@` is the state, `N` a number and `I` an index.
#[rustfmt::skip]
const STATEMENTS: [&str; 52] = [
    "@.n += N", "@.n.bump()", "@.n += this.grow()", "@[\"n\"].bump()", "@.pos.x = N", "@.pos.nudge(N)",
    "@[\"pos\"].nudge(N)", "@[\"pos\"][\"y\"] -= N", "@.pos.nudge(N).nudge(N)", "@.pos.z = N", "@.pos.remove(\"z\")",
    "@.pos.call(|| this.x += N)", "@.pos.become(#{ x: N, y: N })", "@.pos.nothing.to_string()", "@.seen.push(@.pos.nothing ?? N)",
    "@.list.push(N)", "@.list.push(this.take())", "@.list.pop()", "@.list.swap()", "@.list.sort()", "@.list += [N]",
    "@.list[I] *= N", "@.list[I].bump()", "@.list[-1] = N", "@.list.insert(I, N)", "@.list.for_each(|| this += N)",
    "this.whole().push(N)", "let copy = @.list; copy.push(N)", "@.seen.push(@.list.len + @.list.len())",
    "@.grid[I][I] += N", "@.grid[I].push(@.grid[I][I])", "@.grid[I].swap()", "@.grid[@.list[I] % 2][0] = N",
    "@.units[I].nudge(N)", "@.units[I].bag.push(@.units[I].peek())", "@.units[I].x.bump()", "@.units[I] = @.units[I]",
    "for unit in @.units { unit.x = N }", "@.deep.a.b.nudge(@.deep[\"a\"].b.x)", "@.seen.push(@.deep?.c?.d)",
    "@.text[I] = 'z'", "@.text += N", "@.text.make_upper()", "@.seen.push(@.absent ?? N)", "@.seen.push(@.absent == ())",
    "@.extra = [N]", "@.remove(\"extra\")", "@.seen.push([@.keys(), @.len(), \"extra\" in @])", "@ += #{ n: N, more: N }",
    "@.fill_with(#{ n: N, less: N })", "@.seen.push(@.units[0] == @.units[1] || @.list != @.grid[0])", "@.set(\"n\", @.get(\"n\") + N)",
];

fn as_json(value: &rhai::Dynamic) -> Json {
    let map = rhai::Map::from([("it".into(), value.clone())]);
    serde_json::from_str::<Json>(&rhai::format_map_as_json(&map)).unwrap()["it"].take()
}

#[test]
fn random_scripts_leave_a_state_as_they_leave_a_map_in_plain_rhai() {
    let (mut dice, mut engine, scratch) = (Dice(1), rhai::Engine::new(), Scratch::new());
    engine.set_max_expr_depths(0, 0);
    let (mut scripts, mut entities, mut wanted) = (String::new(), String::new(), Vec::new());
    for nth in 0..300 {
        let mut body = String::new();
        for _ in 0..12 {
            let filled = STATEMENTS[dice.below(STATEMENTS.len())].chars().map(|c| match c {
                'N' => dice.below(9).to_string(),
                'I' => (dice.below(7) / 3).to_string(),
                other => other.to_string(),
            });
            body = format!("{body} try {{ {}; }} catch {{ this.seen.push(\"error\"); }}\n", filled.collect::<String>());
        }
        let ending =
            ["", "", "this = #{ n: this.n, seen: this.seen };", "this.become(#{ n: 5 }); this.n += 1;"][nth % 4];
        let plain =
            format!("{HELPERS} fn f() {{ {} {ending} }} let it = {START}; it.f(); it", body.replace('@', "this"));
        wanted.push((as_json(&engine.eval(&plain).unwrap()), body.clone()));
        let body = body.replace('@', ["this", "handle", "this"][nth % 3]);
        let script = format!("fn defaults() {{ {START} }} fn update(dt) {{ let handle = me(); {body} {ending} }}");
        scripts = format!("{scripts}\"S{nth}\": r##\"{script}\"##,");
        entities = format!("{entities}(name: \"s{nth}\", kind: \"S{nth}\"),");
    }
    let scene = format!("(helpers: r#\"{HELPERS}\"#, scripts: {{{scripts}}}, entities: [{entities}])");
    let result = run(&scratch.file("s.ron", scene), "--frames 1");
    for (nth, (state, body)) in wanted.iter().enumerate() {
        assert_eq!(&lookup(&result, &format!("s{nth}")), state, "{body}");
    }
}

#[test]
fn a_method_on_a_field_may_read_its_own_entity_through_a_handle() {
    let code = "fn gather() { for it in all(\"It\") { this.x += it.pos.x; } } fn update(dt) { this.pos.gather(); }";
    assert_eq!(lookup(&run(&Scratch::new().script(code, "pos: (x: 2)"), "--frames 2"), "it.pos.x"), json!(8));
    let both = "fn clash() { this.x = 1; let it = me(); it.pos.x = 5; }\nfn update(dt) { this.pos.clash(); }";
    call("run", &Scratch::new().script(both, "pos: (x: 2)"), "", &[])
        .fails_with(1, &["s.ron:2:", "both as `this` and"]);
    call("run", &Scratch::new().script("fn update(dt) { this = 5; }", ""), "", &[])
        .fails_with(1, &["a state is a map"]);
}

/// Copying the array for each element would pass the limit of operations many times over.
#[test]
fn an_element_of_a_large_array_is_reached_without_copying_the_rest() {
    let code = "fn defaults() { #{ map: #{ grid: [] }, sum: 0 } }
        fn update(dt) {
            while this.map.grid.len() < 40000 { this.map.grid.push(1); }
            for i in 0..40000 { this.map.grid[i] += 1; this.sum += this[\"map\"].grid[i]; }
        }";
    assert_eq!(lookup(&run(&Scratch::new().script(code, ""), "--frames 1"), "it.sum"), json!(80_000));
}

#[test]
fn work_done_for_a_script_counts_toward_its_limit() {
    let scratch = Scratch::new();
    for endless in
        ["all(\"It\")", "let copy = this.list", "this.list.contains(7)", "add_entity(\"It\", #{ list: this.list })"]
    {
        let code =
            format!("fn update(dt) {{ let list = []; list.pad(9000, 0); this.list = list; loop {{ {endless}; }} }}");
        let scene = format!(r##"(scripts: {{"It": r#"{code}"#}}, entities: [(name: "it", kind: "It", count: 2000)])"##);
        call("run", &scratch.file("s.ron", scene), "", &[]).fails_with(1, &["the limit of"]);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Mood {
    Idle,
    Chase(u8),
    Flee { speed: f32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Odd {
    x: f32,
    seeds: Vec<u64>,
    moods: Vec<Mood>,
    slots: BTreeMap<u8, (f32, char)>,
    #[expect(clippy::option_option)]
    maybe: Vec<Option<Option<u8>>>,
    #[serde(skip)]
    cache: u8,
}

impl Entity for Odd {
    fn update(&mut self, _: &mut Cx) {
        self.cache = 7;
    }
}

fn odd_after(hook: &str, body: &str) -> Odd {
    let state = "(x: 0.1, seeds: [1, 12345678901234567891], moods: [Idle, Chase(2), Flee(speed: 0.3)], \
        slots: {1: (0.1, 'a')}, maybe: [Some(None), None, Some(Some(1))])";
    let text = format!(
        r##"(scripts: {{"S": r#"fn look() {{ this }} fn {hook} {{ let it = get("it"); {body}; }}"#}},
            entities: [(name: "it", kind: "Odd", state: {state}), (name: "s", kind: "S")])"##
    );
    let mut game = Game::new(&Scene::parse(&text, &Kinds::new().entity::<Odd>("Odd")).unwrap()).unwrap();
    game.set_drawing(true);
    game.step(0.01).unwrap();
    game.single::<Odd>().unwrap().clone()
}

#[test]
fn reading_a_rust_kind_changes_nothing_and_writing_changes_only_that() {
    let untouched = odd_after("update(dt)", "");
    for field in ["x", "seeds", "moods", "moods[1]", "moods[2].Flee", "slots", "maybe"] {
        for (hook, method) in [("draw()", "to_string"), ("update(dt)", "to_string"), ("draw()", "look")] {
            assert_eq!(odd_after(hook, &format!("it.{field}.{method}()")), untouched, "{field}.{method}");
        }
    }
    let changed = odd_after(
        "update(dt)",
        r#"it.seeds.shift(); it.moods[2].Flee.speed = 2.0; it.maybe.push(()); it.slots["2"] = [1.0, "b"]"#,
    );
    assert_eq!((changed.seeds, &changed.moods[..2]), (vec![12_345_678_901_234_567_891], &untouched.moods[..2]));
    assert_eq!((&changed.moods[2], &changed.maybe[..3]), (&Mood::Flee { speed: 2.0 }, &untouched.maybe[..]));
    assert_eq!(changed.slots, BTreeMap::from([(1, (0.1, 'a')), (2, (1.0, 'b'))]));
}

#[test]
fn a_named_value_keeps_its_name_through_copies_and_saves() {
    let code = "fn update(dt) { this.one.speed += 1; this.copy = this.hp; this.names = [this.one, this.two, this.copy, this.idle].map(|it| variant(it));
        this.tests = [this.one == this.two, this.two == #{ speed: 3 }, this.one.keys() == [\"speed\"], this.hp[0] == 5]; }";
    let scratch = Scratch::new();
    let scene = scratch.script(code, "one: Chase(speed: 2), two: Flee(speed: 3), hp: Health(5), idle: Idle");
    let result = call("run", &scene, "--frames 1 --json --save", &[&scratch.path("save.ron")]).json(0);
    assert_eq!(lookup(&result, "it.names"), json!(["Chase", "Flee", "Health", "Idle"]));
    assert_eq!(lookup(&result, "it.tests"), json!([false, true, true, true]));
    assert_eq!(lookup(&result, "it.one"), json!({ "speed": 3, "$variant": "Chase" }));
    assert!(
        ["one: Chase(speed: 3)", "copy: Health(5)"].iter().all(|text| read(&scratch.path("save.ron")).contains(text))
    );
    assert_eq!(run(&scratch.path("save.ron"), "--frames 1")["hash"], run(&scene, "--frames 2")["hash"]);
}

#[test]
fn an_empty_map_in_place_of_a_handle_is_told_to_be_none() {
    let scratch = Scratch::new();
    call("run", &scratch.script("fn update(dt) { alive(this.target); }", "target: ()"), "", &[])
        .fails_with(1, &["write `None`"]);
}

#[test]
fn constants_of_a_script_and_of_the_helpers_may_build_on_each_other() {
    for (helpers, own) in [("const A = 16;", "const B = global::A * 2;"), ("const B = global::A * 2;", "const A = 16;")]
    {
        let scene = format!(
            r#"(helpers: "{helpers}", entities: [(name: "it", kind: "It")], scripts: {{"It": "{own} fn update(dt) {{ this.x = global::B; }}"}})"#
        );
        assert_eq!(lookup(&run(&Scratch::new().file("s.ron", scene), "--frames 1"), "it.x"), json!(32));
    }
}
