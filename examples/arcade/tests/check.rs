//! `check` is quiet on a played recording, and names each of three bugs that are planted one at a time.

mod pilot;

use arcade::{Bullet, Player};
use serde::{Deserialize, Serialize};
use tickscope::{Cx, FindingKind, Flow, Kinds, Scene, Task};

const SECONDS: f64 = 10.0;

/// Plays `level`, and asserts what `check` puts first for the recording.
#[track_caller]
fn assert_top_finding(level: &Scene, kinds: &Kinds, kind: FindingKind, culprit: &str) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("played.ron");
    pilot::play(level, SECONDS, &path);
    let report = tickscope::check_file(&path, kinds).expect("the recording opens");
    let top = report.findings().first();
    assert!(top.is_some_and(|top| top.kind() == kind && top.names().any(|name| name == culprit)), "{report}");
}

#[test]
fn the_game_as_it_is_has_no_findings() {
    let (kinds, folder) = (arcade::kinds(), tempfile::tempdir().unwrap());
    let path = folder.path().join("played.ron");
    pilot::play(&arcade::level(&kinds).unwrap(), SECONDS, &path);
    let report = tickscope::check_file(&path, &kinds).unwrap();
    assert!(report.findings().is_empty() && report.failure().is_none(), "{report}");
    // Every replay that the check began reached its end.
    assert!(report.untested().iter().all(|entry| !entry.why().contains("a replay")), "{report}");
}

#[test]
fn a_camera_that_runs_before_the_player_is_a_stale_read() {
    let kinds = arcade::kinds();
    let mut level = arcade::level(&kinds).unwrap();
    level.set_sort("follow", 4).unwrap();
    assert_top_finding(&level, &kinds, FindingKind::StaleRead, "follow");
}

#[derive(Clone, Serialize, Deserialize)]
struct RechargeWithoutDt {
    per_second: f32,
}

impl Task for RechargeWithoutDt {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        if let Ok(mut player) = cx.single_mut::<Player>() {
            player.shield = (player.shield + self.per_second / 60.0).min(1.0); // the bug
        }
        Flow::Cont
    }
}

#[test]
fn a_missing_dt_is_rate_dependent() {
    let kinds = arcade::kinds().task::<RechargeWithoutDt>("Recharge");
    assert_top_finding(&arcade::level(&kinds).unwrap(), &kinds, FindingKind::RateDependent, "recharge");
}

#[derive(Clone, Serialize, Deserialize)]
struct GunThatResets {
    period: f32,
    cooldown: f32,
    shots: u32,
}

impl Task for GunThatResets {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        let Ok(player) = cx.single::<Player>().map(|player| player.clone()) else { return Flow::Cont };
        self.cooldown += cx.dt();
        if self.cooldown >= self.period && cx.held("space") && player.is_flying() {
            self.cooldown = 0.0; // the bug
            self.shots += 1;
            cx.spawn(Bullet::from_player(&player, self.shots));
        }
        self.cooldown = self.cooldown.min(self.period);
        Flow::Cont
    }
}

#[test]
fn a_cooldown_reset_to_zero_is_rate_dependent() {
    let kinds = arcade::kinds().task::<GunThatResets>("Gun");
    assert_top_finding(&arcade::level(&kinds).unwrap(), &kinds, FindingKind::RateDependent, "gun");
}
