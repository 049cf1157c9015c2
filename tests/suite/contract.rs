//! The cases in `tests/contract`: the loop's rules, the recorded task orders, saves, history, findings and fixes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_close, call, findings, list, lookup, project, read, run, trace};

fn cases() -> Vec<(PathBuf, Json)> {
    let cases: Vec<Json> = serde_json::from_str(&read(&project("tests/contract/cases.json"))).unwrap();
    cases
        .into_iter()
        .map(|case| (project(&format!("tests/contract/scenes/{}.ron", text(&case["name"]))), case))
        .collect()
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn values_hold(scene: &Path, runs: &Json) {
    for each in list(runs) {
        let result = run(scene, text(&each["pace"]));
        for (key, want) in each["values"].as_object().unwrap() {
            assert_close(&lookup(&result, key), want, &(scene, key));
        }
    }
}

fn entity_calls<'a>(frame: &'a Json, task: &Json) -> Vec<&'a Json> {
    let calls = list(&frame["calls"]).iter().filter(|call| call["task"] == *task);
    calls.map(|call| &call["entity"]).filter(|entity| !entity.is_null()).collect()
}

#[test]
fn scenes_end_with_the_expected_values() {
    for (scene, case) in cases() {
        values_hold(&scene, &case["runs"]);
        if let Some(order) = case.get("order") {
            let frames = trace(&scene, &format!("--frames {}", order["frame"]));
            assert_eq!(json!(entity_calls(frames.last().unwrap(), &order["task"])), order["entities"]);
        }
        if let Some(load) = case.get("load") {
            let allowed = load["least"].as_u64().unwrap()..=load["most"].as_u64().unwrap();
            for frame in &trace(&scene, "--frames 48")[24..] {
                assert!(allowed.contains(&(entity_calls(frame, &load["task"]).len() as u64)));
            }
        }
    }
}

/// A recorded task program as a scene. Runs are counted per name, on the entity `runs`.
fn task_scene(specs: &[Json]) -> String {
    let settings = |spec: &Json| {
        let given = ["sort", "priority", "delay"].into_iter().filter(|key| !spec[key].is_null());
        given.map(|key| format!("{key}: {}", spec[key])).collect::<Vec<_>>().join(", ")
    };
    let act = |action: &Json| match (action["add"].as_str(), action["remove"].as_str()) {
        (Some(name), _) => {
            let spec = specs.iter().find(|spec| spec["name"] == name).unwrap();
            format!(r#"add_task("{name}", "T{name}", #{{ {} }});"#, settings(spec))
        }
        (_, Some(name)) => format!(r#"remove_task("{name}");"#),
        _ => format!("set_sort({}, {});", action["set_sort"][0], action["set_sort"][1]),
    };
    let [mut scripts, mut tasks, mut counters] = [const { String::new() }; 3];
    for spec in specs {
        let name = text(&spec["name"]);
        write!(
            scripts,
            r#""T{name}": r#"fn run(dt) {{ let runs = get("runs"); let n = runs.{name}; runs.{name} += 1;"#
        )
        .unwrap();
        for step in list(&spec["steps"]) {
            let (actions, flow) = (list(&step["actions"]).iter().map(act).collect::<String>(), text(&step["returns"]));
            let flow = flow[..1].to_uppercase() + &flow[1..];
            write!(scripts, "if n == {} {{ {actions} return Flow::{flow}; }}", step["run"]).unwrap();
        }
        scripts += "}\"#,\n";
        if spec["initial"] == true {
            writeln!(tasks, r#"(name: "{name}", kind: "T{name}", {}),"#, settings(spec)).unwrap();
        }
        write!(counters, "{name}: 0, ").unwrap();
    }
    let entity = format!(r#"(name: "runs", kind: "Runs", state: ({counters}))"#);
    format!(r#"(clock: (max_dt: None), scripts: {{"Runs": "", {scripts}}}, tasks: [{tasks}], entities: [{entity}])"#)
}

#[test]
fn tasks_run_in_the_order_that_panda3d_ran_them() {
    let scratch = Scratch::new();
    for line in read(&project("tests/contract/task_order.jsonl")).lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let (specs, dts) = (list(&case["tasks"]), list(&case["dts"]).iter().map(Json::to_string).collect::<Vec<_>>());
        let frames = trace(
            &scratch.file("tasks.ron", task_scene(specs)),
            &format!("--frames {} --dts {}", dts.len(), dts.join(",")),
        );
        let own = |frame: &Json| -> Json {
            let tasks = list(&frame["calls"]).iter().map(|call| call["task"].clone());
            tasks.filter(|task| specs.iter().any(|spec| spec["name"] == *task)).collect()
        };
        assert_eq!(frames.iter().map(own).collect::<Json>(), case["expected"], "{}", case["name"]);
    }
}

#[test]
fn resuming_a_save_is_the_same_as_never_stopping() {
    let (scratch, pace) = (Scratch::new(), "--dts 1/72,1/45,1/144 --frames");
    for (scene, _) in cases() {
        let whole = run(&scene, &format!("{pace} 150"));
        let part = call("run", &scene, &format!("{pace} 39 --json --save"), &[&scratch.path("saved.ron")]).json(0);
        assert_ne!(part["hash"], whole["hash"]);
        assert_eq!(run(&scratch.path("saved.ron"), &format!("{pace} 111")), whole, "{scene:?}");
    }
}

#[test]
fn recordings_replay_and_why_agrees_with_trace() {
    let (scratch, pace) = (Scratch::new(), "--frames 200 --dts 1/60,1/31,1/100");
    let recording = scratch.path("recording.ron");
    for (scene, case) in cases() {
        let live = call("run", &scene, &format!("{pace} --json --record"), &[&recording]).json(0);
        assert_eq!(run(&recording, ""), live, "{scene:?}");
        let Some(field) = case["field"].as_str() else { continue };
        let mut want = Vec::new();
        for frame in trace(&scene, pace) {
            for call in list(&frame["calls"]) {
                let writes = list(&call["writes"]).iter().filter(|write| write["field"] == field);
                want.extend(writes.map(|write| json!([frame["frame"], call["task"], call["entity"], write["to"]])));
            }
        }
        let why = call("why", &recording, "--json", &[&field]).json(0);
        let got = list(&why["writes"])
            .iter()
            .rev()
            .map(|write| json!([write["frame"], write["task"], write["entity"], write["to"]]));
        assert_eq!(got.collect::<Vec<_>>(), want, "{scene:?}");
        assert_eq!(why["value"], lookup(&live, field));
    }
}

#[test]
fn faulty_scenes_give_their_one_finding() {
    for (scene, case) in cases() {
        let want = case.get("game").unwrap_or(&case);
        if want["finding"].is_null() {
            continue;
        }
        let found = findings(&scene);
        let [finding] = &found[..] else { panic!("{scene:?}: {found:#?}") };
        assert_eq!(finding["finding"], want["finding"], "{scene:?}");
        assert!(list(&want["names"]).iter().all(|name| list(&finding["names"]).contains(name)), "{scene:?}: {finding}");
        let fields = if want["field"].is_null() { list(&want["fields"]) } else { std::slice::from_ref(&want["field"]) };
        assert!(fields.is_empty() || fields.contains(&finding["field"]), "{scene:?}: {finding}");
    }
}

#[test]
fn correct_scenes_give_none() {
    let mut untested = Vec::new();
    for (scene, case) in cases() {
        if case.get("game").unwrap_or(&case).get("finding") == Some(&Json::Null) {
            let (report, name) = (crate::support::report(&scene, ""), scene.file_stem().unwrap().display());
            assert_eq!(list(&report["findings"]), [] as [Json; 0], "{scene:?}");
            untested.extend(crate::findings::untested(&report).iter().map(|what| format!("{name}: {what}")));
        }
    }
    assert_eq!(untested, ["jump_missed_or_doubled_fixed: the task `keys`", "platformer: the input `left`"]);
}

#[test]
fn fixes_cure_and_keep_comments() {
    let scratch = Scratch::new();
    let fixed = scratch.path("fixed.ron");
    for (scene, case) in cases().into_iter().filter(|(_, case)| case.get("after_fix").is_some()) {
        assert_eq!(call("check", &scene, "--force --fix", &[&fixed]).status, 1);
        values_hold(&fixed, &case["after_fix"]);
        assert_eq!(findings(&fixed), [] as [Json; 0], "{scene:?}");
        let (before, after) = (read(&scene), read(&fixed));
        let changed: Vec<&str> = before.lines().filter(|line| !after.lines().any(|own| own == *line)).collect();
        assert!(changed.len() <= 1 && changed.iter().all(|line| !line.contains("//")), "{scene:?} changed {changed:?}");
    }
}
