//! What games with plugins do, and the bugs that their authors have, each on a small game from `examples/cases`.

use serde_json::{Value as Json, json};

use crate::support::{Game, has, list, summary, text};

fn fix_of<'a>(report: &'a Json, system: &str) -> &'a str {
    let finding = list(&report["findings"]).iter().find(|own| own["names"][0] == system);
    finding.and_then(|own| own["fix"].as_str()).unwrap_or_else(|| panic!("{report:#}"))
}

#[test]
fn a_game_with_a_library_replays_exactly_and_nothing_is_reported_of_either() {
    let game = Game::of_cases("library blocking ids timings waived exit").and_recorded();
    assert_eq!(game.json("run run.ron")["departure"], Json::Null);
    let report = game.json("check run.ron");
    assert_eq!((summary(&report), &report["error"]), (Vec::new(), &Json::Null), "{report:#}");
    for of_the_library in ["wake_sleepers", "Position", "Diagnostics", "spin"] {
        assert!(!has(&report["untested"], of_the_library), "{report:#}");
    }
}

#[test]
fn each_lag_gives_one_finding_with_a_fix_in_the_users_terms() {
    let report = Game::of_cases("physics global intent wrap states").and_recorded().json("check run.ron");
    let mut found = summary(&report);
    let race = found.remove(0);
    assert!(race.starts_with("order-race") && race.ends_with("NextState<Screen>"), "{report:#}");
    let expected = [
        "stale-read drive car.Throttle",
        "stale-read follow_body Body.Transform.translation.x",
        "stale-read follow_global Walker.GlobalTransform.translation.x",
        "stale-read trail Ship.Transform.translation.x",
    ];
    assert_eq!(found, expected, "{report:#}");
    assert_eq!(
        fix_of(&report, "follow_body"),
        "move `follow_body` to `PostUpdate`, as \
         `follow_body.after(ToySystems::Writeback).before(TransformSystems::Propagate)`"
    );
    assert!(fix_of(&report, "follow_global").contains("read the `Transform` of `Walker`"));
    assert!(fix_of(&report, "drive").contains("read_keys.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop)"));
    assert_eq!(fix_of(&report, "trail"), "add `trail.after(sail)`, and add `trail.after(wrap_round)`");
}

#[test]
fn bugs_of_pace_are_found_in_types_without_reflect_and_with_no_recording() {
    let report = Game::of_cases("timer chance bot stutter streak").json("check --seconds 1.5");
    let expected = [
        "chance-per-frame rain_by_the_frame",
        "dropped-remainder fire Gun",
        "lost-input count_jumps Jumps",
        "streak runner runner.Runner",
        "stutter soldier soldier.Transform.translation.x",
    ];
    assert_eq!(summary(&report), expected, "{report:#}");
    assert!(has(&report["hints"], "use_portal") && has(&report["hints"], "march"));
    assert!(has(&report["untested"], "`app.register_type`") && !has(&report["untested"], "Luck"), "{report:#}");
}

#[test]
fn what_only_follows_from_a_missing_dt_is_not_taken_for_a_chance() {
    let report = Game::of_cases("bounce").json("check --seconds 0.5");
    assert_eq!(summary(&report), ["missing-dt roll ball.Transform.translation.x"], "{report:#}");
}

#[test]
fn the_cause_is_blamed_and_not_what_follows_from_it_and_the_advice_cures_it() {
    let report = Game::of_cases("lift wrong-clock").json("check --seconds 0.8");
    let expected = [
        "skipped-test drive_lift<false> lift.Arrived",
        "wrong-clock sail_ferry<Virtual> ferry.Transform.translation.x",
    ];
    assert_eq!(summary(&report), expected, "{report:#}");
    let report = Game::of_cases("lift-fixed wrong-clock-fixed").json("check --seconds 0.8");
    assert!(summary(&report).is_empty(), "{report:#}");
}

#[test]
fn what_runs_on_in_a_pause_is_a_hint_and_the_menu_that_times_it_is_not() {
    let report = Game::of_cases("pause").json("check --seconds 1");
    assert_eq!(summary(&report), ["ignores-pause raise_lava<Real> lava.Transform.translation.y"], "{report:#}");
}

#[test]
fn a_fixed_step_without_dt_is_correct_but_stutters() {
    let report = Game::of_cases("stutter-by-steps").json("check --seconds 0.5");
    assert_eq!(summary(&report), ["stutter ball ball.Transform.translation.x"], "{report:#}");
}

#[test]
fn luck_from_a_generator_of_the_games_own_is_no_finding_in_a_short_play() {
    let report = Game::of_cases("chance-fixed").json("check --seconds 0.5");
    assert!(summary(&report).is_empty(), "{report:#}");
}

#[test]
fn with_every_fix_made_a_test_can_assert_that_nothing_is_found() {
    let cases = "physics-fixed global-fixed intent-fixed wrap-fixed states-fixed timer-fixed chance-fixed bot-fixed streak-fixed";
    let game = Game::of_cases(cases).and_recorded();
    let check = |recording| tickscope_bevy::Check::new(game.program(), game.folder.path().join(recording));
    cases.split(' ').fold(check("run.ron"), tickscope_bevy::Check::arg).assert_no_findings();
    let failure = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check("no such.ron").assert_no_findings()));
    assert!(failure.unwrap_err().downcast_ref::<String>().unwrap().contains("no such.ron"));
}

#[cfg(unix)]
#[test]
fn a_finding_is_printed_when_it_is_proved_and_ctrl_c_ends_with_the_report_so_far() {
    use std::io::{BufRead, BufReader, Read};
    use std::process::Stdio;
    let game = Game::of_cases("global");
    let mut check = game.command("check --seconds 5").stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(check.stdout.take().unwrap());
    let mut report = String::new();
    output.read_line(&mut report).unwrap();
    assert!(report.starts_with("stale-read: `follow_global`"), "{report}");
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", check.id())]).status().unwrap();
    output.read_to_string(&mut report).unwrap();
    assert_eq!((check.wait().unwrap().code(), report.matches("stale-read").count()), (Some(1), 1), "{report}");
    assert!(report.contains("1 finding before the check was stopped") && report.contains("hints)"), "{report}");
}

#[test]
fn a_time_limit_says_what_was_left() {
    let report = Game::of_cases("global").json("check --seconds 600 --time-limit 0");
    assert!(report["stopped"] == true && has(&report["untested"], "was stopped"), "{report:#}");
}

#[test]
fn a_system_that_hangs_in_a_replay_is_named() {
    let output = Game::of_cases("hang").and_recorded().run("run run.ron");
    let error = text(&output.stderr);
    assert!(error.contains("frame 1, in `wait_for_the_window`: it has not returned after 5 s"), "{error}");
}

#[test]
fn a_download_does_not_hold_up_the_live_game() {
    let game = Game::of_cases("download").and_recorded();
    assert_eq!(std::fs::read_to_string(game.folder.path().join("run.ron")).unwrap().matches("Frame(").count(), 100);
}

#[test]
fn a_run_condition_gets_new_random_numbers_in_each_frame_and_the_same_in_a_replay() {
    let ending = Game::of_cases("condition").and_recorded().json("run run.ron");
    assert_eq!(ending["departure"], json!(null));
    assert!((10..90).contains(&list(&ending["entities"]).len()), "{ending}");
}
