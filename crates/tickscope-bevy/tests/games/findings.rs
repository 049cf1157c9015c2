use serde_json::Value as Json;

use crate::support::{Game, has, list, summary, text};

fn fixes(report: &Json) -> Vec<&str> {
    list(&report["findings"]).iter().chain(list(&report["hints"])).filter_map(|own| own["fix"].as_str()).collect()
}

#[test]
fn the_correct_game_has_no_finding_and_its_ambiguous_pairs_are_cleared() {
    let output = Game::recorded("").run("check run.ron");
    let report = text(&output.stdout);
    assert!(output.status.success() && output.stderr.is_empty(), "{}", text(&output.stderr));
    assert!(report.starts_with("No findings. Checked"), "{report}");
    assert!(report.ends_with("23 ambiguous pairs were replayed in both orders and found harmless.\n"), "{report}");
    assert!(report.contains("what `Leap` holds") && !report.contains("`Velocity`"), "{report}");
    // All that is untested is what the types without `Reflect` hold.
    let mut untested = report.lines().filter(|line| line.starts_with("Not tested"));
    assert!(untested.all(|line| line.contains("#[derive(Reflect)]")), "{report}");
}

#[test]
fn a_panic_in_an_order_that_nothing_forbids_is_a_race() {
    // The recording keeps the good order, whichever Bevy would choose for the two.
    let game = Game::recorded("chest-declared");
    let declared = game.json("check run.ron");
    assert_eq!(summary(&declared), [] as [&str; 0]);

    let report = game.changed("chest").json("check run.ron");
    let [race] = list(&report["findings"]) else { panic!("{report:#}") };
    assert_eq!(race["finding"], "order-race");
    assert!(
        has(&race["message"], "`take_from_chest` fails") && has(&race["details"], "the chest is empty"),
        "{race:#}"
    );
    assert_eq!(race["fix"], "add `take_from_chest.after(fill_chest)`");
    assert_eq!(report["harmless_pairs"], declared["harmless_pairs"]);
}

#[test]
fn each_of_several_bugs_gives_one_report_with_its_line() {
    let report = Game::recorded("camera message wind cloud pet balloon jump").json("check run.ron");
    let expected = [
        "late-message count_score CoinTaken",
        "lost-input jump player.Leap",
        "lost-write wind player.Velocity.0",
        "missing-dt call_pet pet.Transform.translation.x",
        "missing-dt drift_cloud cloud.Transform.translation.x",
        "missing-dt heat_balloon balloon.Lift",
        "stale-read follow_player player.Transform.translation.x",
    ];
    assert_eq!(summary(&report), expected);
    assert_eq!(fixes(&report), ["add `follow_player.after(move_player)`"]);
    // The game declares the other two orders, so to reverse them is only help.
    for ordering in ["`wind.after(steer)`", "`count_score.after(collect_coins)`"] {
        assert!(has(&report, &format!("if that is not meant, take it out, and add {ordering}")), "{report:#}");
    }
    assert!(list(&report["findings"]).iter().all(|own| has(&own["place"], "coin_run")));
}

#[test]
fn an_order_that_was_good_by_luck_is_reported_and_so_is_a_race_over_unseen_state() {
    let report = Game::recorded("camera-late vent").json("check run.ron");
    let [race, stale] = list(&report["findings"]) else { panic!("{report:#}") };
    assert_eq!([&race["finding"], &race["field"], &stale["finding"]], ["order-race", "balloon.Lift", "stale-read"]);
    assert!(
        has(&race["fix"], "cool_balloon.after(vent_balloon)") && has(&race["fix"], "vent_balloon.after(cool_balloon)")
    );
    assert_eq!(stale["fix"], "add `follow_player.before(TransformSystems::Propagate)`");
    assert!(has(&stale["details"], "This play had the good order"));
}

#[test]
fn a_reader_in_an_earlier_schedule_is_moved_and_a_panic_and_an_unseen_timer_are_named() {
    let game = Game::recorded("camera-early assert cloud fuse");
    let report = game.json("check run.ron --allow rate-dependent:cloud");
    assert_eq!(
        summary(&report),
        [
            "crash insist_on_short_frames",
            "missing-dt burn_fuse Fuse",
            "stale-read follow_player player.Transform.translation.x"
        ]
    );
    assert_eq!(fixes(&report), ["move `follow_player` to `Update`, as `follow_player.after(move_player)`"]);
    assert_eq!(report["allowed"], 1);
}

#[test]
fn a_game_with_threads_of_its_own_gets_the_whole_check() {
    let report = Game::recorded("thread camera cloud").json("check run.ron");
    let expected = [
        "missing-dt drift_cloud cloud.Transform.translation.x",
        "stale-read follow_player player.Transform.translation.x",
    ];
    assert_eq!(summary(&report), expected);
    assert!(!has(&report["untested"], "new process"), "{report:#}");
}

#[test]
#[ignore = "it takes minutes; `.ci/slow` runs it"]
fn without_copies_and_without_a_recording_new_processes_find_the_bug() {
    let output = Game::with("stubborn-thread cloud").run("check --seconds 0.3 --json");
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(summary(&report), ["missing-dt drift_cloud cloud.Transform.translation.x"]);
    assert!(has(&report["untested"], "the input `keyboard`") && has(&report["untested"], "new process"));
}
