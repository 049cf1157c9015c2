//! A game that reads and writes its own files.

use serde_json::{Value as Json, json};

use crate::support::{Game, list};

#[test]
fn a_replay_is_told_what_the_play_was_and_leaves_the_players_files_alone() {
    let game = Game::recorded("saves");
    let read = |name: &str| std::fs::read_to_string(game.folder.path().join(name)).unwrap();
    assert_eq!(read("best.txt"), "44");
    std::fs::write(game.folder.path().join("best.txt"), "900").unwrap();

    let ending = game.json("run run.ron");
    let best = list(&ending["entities"]).iter().find(|entity| entity["name"] == "Best").unwrap();
    assert_eq!((&ending["departure"], &best["state"]["score"]), (&Json::Null, &json!(44)));
    assert_eq!(game.json("check run.ron")["findings"], json!([]));
    assert_eq!([read("best.txt"), read("starts.txt")], ["900", "started\n"]);
}
