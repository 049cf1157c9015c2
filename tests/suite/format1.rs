//! Real files of format 1, which every later release must open whole. Never regenerate them.

use serde_json::json;

use crate::support::{call, lookup, project, run};

/// Of frame 200 of the scene. It pins the hash, the random generator and the rules of the loop.
const HASH: &str = "152d727bfdb92752";

#[test]
fn the_scene_the_save_and_the_recording_reach_the_same_state() {
    let file = |name: &str| project(&format!("tests/format1/{name}.ron"));
    let replayed = call("run", &file("recording"), "--json", &[]);
    assert_eq!(replayed.err, "");
    for result in [run(&file("scene"), "--frames 200"), run(&file("save"), "--frames 123"), replayed.json(0)] {
        assert_eq!(
            [&result["frame"], &result["hash"], &lookup(&result, "hero.presses")],
            [&json!(200), &json!(HASH), &json!(2)]
        );
    }
}
