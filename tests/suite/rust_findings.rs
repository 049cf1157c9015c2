//! Each kind of finding on Rust kinds, whose reads are known only by entity.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::Vec2;
use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, EntityOptions, FindingKind, Flow, Kinds, Report, Scene, Task, TaskOptions};

use crate::support::Scratch;

macro_rules! state {
    ($($item:item)*) => { $(#[derive(Clone, Default, Serialize, Deserialize)] $item)* };
}

state! {
    struct Player { pos: Vec2, vel: Vec2, steers: bool }
    struct Camera { at: Vec2, zoom: f32 }
    struct Follow;
    struct Knock;
    struct Magnet { x: f32, other: EntityId }
    struct Aim { gap: f32, dir: Vec2 }
    struct Drifter { x: f32, per_frame: bool }
    struct Ball { x: f32, vx: f32, y: f32, vy: f32 }
    struct Paddle { y: f32 }
    struct Picker { weights: HashMap<u32, u32>, picked: u32 }
    struct Fuse { left: f32 }
    struct Ticket { number: u32 }
    struct Cached { #[serde(skip)] ticks: u32, shown: u32 }
    struct Dash { at: f64, #[serde(skip)] boost: f32, x: f32 }
}

impl Entity for Dash {
    fn fixed_update(&mut self, cx: &mut Cx) {
        if (self.at..self.at + 0.01).contains(&cx.time()) {
            self.boost = 0.3;
        }
        self.x += self.boost * cx.dt();
        self.boost = (self.boost - cx.dt()).max(0.0);
    }
}

impl Entity for Player {
    fn update(&mut self, cx: &mut Cx) {
        // It borrows the camera, but not for anything that the follower writes.
        let zoom = cx.single::<Camera>().map_or(1.0, |camera| camera.zoom);
        if self.steers {
            self.vel.x = 3.0;
        }
        self.pos += self.vel * zoom * cx.dt();
    }
}

impl Entity for Camera {}

impl Task for Follow {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        cx.single_mut::<Camera>().unwrap().at = cx.single::<Player>().unwrap().pos;
        Flow::Cont
    }
}

impl Task for Knock {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        cx.single_mut::<Player>().unwrap().vel.x -= 5.0;
        Flow::Done
    }
}

impl Entity for Magnet {
    fn fixed_update(&mut self, cx: &mut Cx) {
        self.x += (cx.get::<Self>(self.other).unwrap().x - self.x) * 15.0 * cx.dt();
    }
}

impl Entity for Aim {
    fn fixed_update(&mut self, cx: &mut Cx) {
        self.gap = (self.gap - cx.dt()).max(0.0);
        self.dir = Vec2::new(self.gap, 0.0).normalize();
    }
}

impl Entity for Drifter {
    fn update(&mut self, cx: &mut Cx) {
        self.x += if self.per_frame { 0.05 } else { 3.0 * cx.dt() };
    }
}

impl Entity for Paddle {
    fn update(&mut self, cx: &mut Cx) {
        self.y += (cx.single::<Ball>().unwrap().y - self.y).clamp(-5.0 * cx.dt(), 5.0 * cx.dt());
    }
}

impl Entity for Ball {
    fn update(&mut self, cx: &mut Cx) {
        (self.x, self.y) = (self.x + self.vx * cx.dt(), self.y + self.vy * cx.dt());
        let paddle = cx.single::<Paddle>().unwrap().y;
        if self.x.abs() > 5.0 && (paddle - self.y).abs() < 1.0 {
            (self.vx, self.x) = (-self.vx.abs() * self.x.signum(), 10.0 * self.x.signum() - self.x);
        }
    }
}

impl Entity for Fuse {
    fn update(&mut self, cx: &mut Cx) {
        self.left -= cx.dt();
        assert!(self.left > 0.0, "the fuse burnt down");
    }
}

impl Entity for Picker {
    fn fixed_update(&mut self, _: &mut Cx) {
        self.picked = self.weights.keys().copied().next().unwrap();
    }
}

impl Entity for Ticket {
    fn fixed_update(&mut self, _: &mut Cx) {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        self.number = NEXT.fetch_add(1, Ordering::Relaxed);
    }
}

impl Entity for Cached {
    fn fixed_update(&mut self, _: &mut Cx) {
        self.ticks += 1;
        self.shown = self.ticks / 30;
    }
}

fn kinds() -> Kinds {
    let entities = Kinds::new().entity::<Player>("Player").entity::<Camera>("Camera").entity::<Magnet>("Magnet");
    let more =
        entities.entity::<Aim>("Aim").entity::<Drifter>("Drifter").entity::<Ball>("Ball").entity::<Paddle>("Paddle");
    let unstable = more.entity::<Picker>("Picker").entity::<Ticket>("Ticket").entity::<Cached>("Cached");
    unstable.entity::<Fuse>("Fuse").entity::<Dash>("Dash").task::<Follow>("Follow").task::<Knock>("Knock")
}

fn with(mut scene: Scene, name: &str, state: impl Entity) -> Scene {
    scene.add_entity(name, state, &EntityOptions::new()).unwrap();
    scene
}

fn only(name: &str, state: impl Entity) -> Scene {
    with(Scene::new(&kinds()), name, state)
}

fn report(scene: &Scene) -> Report {
    tickscope::check(scene, 3.0).unwrap()
}

#[track_caller]
fn finds(scene: &Scene, kind: FindingKind, field: &str) -> Report {
    let report = report(scene);
    let found: Vec<_> = report.findings().iter().map(|finding| (finding.kind(), finding.field())).collect();
    assert_eq!(found, [(kind, Some(field))], "{report}");
    report
}

#[track_caller]
fn is_quiet(scene: &Scene) {
    let report = report(scene);
    assert!(report.findings().is_empty() && report.untested().is_empty(), "{report}");
}

fn following(sort: i32) -> Scene {
    let player = Player { vel: Vec2::new(0.0, 4.0), ..Player::default() };
    let mut scene = with(only("player", player), "camera", Camera { zoom: 1.0, ..Camera::default() });
    scene.add_task("follow", Follow, &TaskOptions::new().sort(sort)).unwrap();
    scene
}

#[test]
fn a_stale_read_is_named_by_field_and_line() {
    let report = finds(&following(8), FindingKind::StaleRead, "player.pos.y");
    assert_eq!(report.findings()[0].fix(), Some("move `follow` to sort 11"));
    assert!(report.to_string().contains("rust_findings.rs:"), "{report}");
    is_quiet(&following(11));
}

#[test]
fn a_paddle_and_a_ball_are_a_feedback_loop() {
    is_quiet(&with(only("paddle", Paddle::default()), "ball", Ball { vx: 9.0, vy: 2.0, ..Ball::default() }));
}

#[test]
fn a_lost_write_is_found_only_where_it_is_overwritten() {
    let knocked = |steers: bool| {
        let mut scene = only("player", Player { steers, ..Player::default() });
        scene.add_task("knock", Knock, &TaskOptions::new().sort(2).delay(0.5)).unwrap();
        scene
    };
    finds(&knocked(true), FindingKind::LostWrite, "player.vel.x");
    is_quiet(&knocked(false));
}

#[test]
fn a_race_is_cured_by_double_buffering() {
    let text = r#"(entities: [(name: "left", kind: "Magnet", state: (x: -8, other: EntityId("right"))),
                              (name: "right", kind: "Magnet", state: (x: 8, other: "left"))])"#;
    let mut scene = Scene::parse(text, &kinds()).unwrap();
    assert!(finds(&scene, FindingKind::OrderRace, "left.x").findings()[0].fix().unwrap().contains("double_buffer"));
    scene.add_double_buffer::<Magnet>().unwrap();
    is_quiet(&scene);
}

#[test]
fn the_first_nan_is_found() {
    finds(&only("aim", Aim { gap: 1.0, dir: Vec2::X }), FindingKind::NotFinite, "aim.dir.x");
}

#[test]
fn one_missing_dt_is_found_among_a_thousand() {
    let crowd = (0..1000).fold(Scene::new(&kinds()), |scene, nth| {
        with(scene, &format!("d{nth}"), Drifter { x: 0.0, per_frame: nth == 617 })
    });
    assert!(finds(&crowd, FindingKind::RateDependent, "d617.x").findings()[0].message().contains("dt is missing"));
}

#[test]
fn a_hash_maps_order_is_nondeterministic() {
    let picker = Picker { weights: (1..=64).map(|key| (key, key)).collect(), picked: 0 };
    finds(&only("picker", picker), FindingKind::Nondeterministic, "picker.picked");
}

#[test]
fn a_static_counter_is_nondeterministic_and_hides_no_other_finding() {
    let report = report(&with(following(8), "ticket", Ticket::default()));
    let found: Vec<_> = report.findings().iter().map(|finding| (finding.kind(), finding.field().unwrap())).collect();
    assert_eq!(found, [(FindingKind::Nondeterministic, "ticket.number"), (FindingKind::StaleRead, "player.pos.y")]);
    assert!(report.untested().iter().any(|entry| entry.what().contains("number")), "{report}");
    let docs = crate::support::read(&crate::support::project("docs/findings.md"));
    assert!(report.to_string().lines().take(3).step_by(2).all(|line| docs.contains(line)), "{report}");
}

#[test]
fn a_field_that_serde_skips_is_nondeterministic() {
    let report = finds(&only("cached", Cached::default()), FindingKind::Nondeterministic, "cached.shown");
    assert!(report.to_string().contains("serde skips"));
}

#[test]
fn a_skipped_field_that_matters_for_a_moment_is_found_whenever_that_is() {
    for frame in (10..150).step_by(7) {
        let dash = Dash { at: f64::from(frame) / 60.0 - 0.005, ..Dash::default() };
        finds(&only("dash", dash), FindingKind::Nondeterministic, "dash.x");
    }
}

#[test]
fn kinds_that_are_not_in_the_game_are_not_listed() {
    let report = report(&following(11));
    assert!(report.untested().is_empty(), "{report}");
}

#[test]
fn findings_made_before_a_failure_are_kept_and_a_failure_alone_is_an_error() {
    let failing = |sort: i32| with(following(sort), "fuse", Fuse { left: 2.0 });
    let report = finds(&failing(8), FindingKind::StaleRead, "player.pos.y");
    assert!(report.failure().unwrap().to_string().contains("burnt down"), "{report}");
    assert!(tickscope::check(&failing(11), 3.0).unwrap_err().to_string().contains("burnt down"));
}

#[test]
fn one_call_fails_a_games_own_test_with_the_report() {
    let scratch = Scratch::new();
    let path = scratch.path("level.ron");
    following(11).save(&path).unwrap();
    tickscope::assert_no_findings(&path, &kinds());
    following(8).save(&path).unwrap();
    let panic = std::panic::catch_unwind(|| tickscope::assert_no_findings(&path, &kinds())).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("fix: move `follow` to sort 11"));
}

/// It moves by the frame, and cannot be serialized while it is `hidden`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Hider {
    x: f64,
    #[serde(serialize_with = "only_if_false")]
    hidden: bool,
    hides_from: f64,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn only_if_false<S: serde::Serializer>(hidden: &bool, serializer: S) -> Result<S::Ok, S::Error> {
    if *hidden { Err(serde::ser::Error::custom("it is hiding")) } else { serializer.serialize_bool(false) }
}

impl Entity for Hider {
    fn update(&mut self, cx: &mut Cx) {
        self.hidden = cx.time() > self.hides_from;
        self.x += if self.hidden { 0.1 } else { 0.0 };
    }
}

#[test]
fn a_state_that_cannot_be_read_does_not_pass_for_unchanged() {
    for hides_from in [0.0, 1.5] {
        let scene =
            with(Scene::new(&kinds().entity::<Hider>("Hider")), "hider", Hider { hides_from, ..Hider::default() });
        let failure = match tickscope::check(&scene, 3.0) {
            Ok(report) => report.failure().unwrap().clone(),
            Err(error) => error,
        };
        assert!(failure.to_string().contains("it is hiding"), "{failure}");
    }
}

/// One that burns changes a little of its large field, by the frame.
#[derive(Clone, Serialize, Deserialize)]
struct Map {
    tiles: Vec<f64>,
    burns: bool,
}

impl Entity for Map {
    fn update(&mut self, _: &mut Cx) {
        self.tiles[7] += if self.burns { 0.1 } else { 0.0 };
    }
}

#[test]
fn a_large_field_that_is_not_watched_is_listed() {
    let map = |burns: bool| Map { tiles: vec![0.0; 2000], burns };
    let scene = with(Scene::new(&kinds().entity::<Map>("Map")), "calm", map(false));
    let report = report(&with(scene, "burning", map(true)));
    assert!(report.untested().iter().any(|entry| entry.what() == "writes to `Map.tiles`"), "{report}");
}

/// It fills its tiles in the first frame.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Generated {
    tiles: Vec<u8>,
}

impl Entity for Generated {
    fn update(&mut self, _: &mut Cx) {
        self.tiles.resize(5000, 1);
    }
}

#[test]
fn a_map_that_is_made_in_the_first_frame_is_passed_over_like_any_other() {
    let report = report(&with(Scene::new(&kinds().entity::<Generated>("Map")), "map", Generated::default()));
    assert!(report.untested().iter().any(|entry| entry.what() == "writes to `Map.tiles`"), "{report}");
}

/// Memory that serde does not see, and that counts its copies.
#[derive(Default)]
struct CacheBytes(Vec<u8>);

/// How many of them there are, and the most that there have been.
static CACHES: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

impl Clone for CacheBytes {
    fn clone(&self) -> Self {
        if self.0.is_empty() { Self::default() } else { Self::filled() }
    }
}

impl CacheBytes {
    fn filled() -> Self {
        CACHES[1].fetch_max(CACHES[0].fetch_add(1, Ordering::Relaxed) + 1, Ordering::Relaxed);
        Self(vec![1; 2 << 20])
    }
}

impl Drop for CacheBytes {
    fn drop(&mut self) {
        CACHES[0].fetch_sub(u32::from(!self.0.is_empty()), Ordering::Relaxed);
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Hoarder {
    #[serde(skip)]
    cache: CacheBytes,
}

impl Entity for Hoarder {
    fn update(&mut self, _: &mut Cx) {
        if self.cache.0.is_empty() {
            self.cache = CacheBytes::filled();
        }
    }
}

#[test]
fn a_cache_that_serde_skips_is_not_copied_for_every_frame() {
    let scene = with(Scene::new(&kinds().entity::<Hoarder>("Hoarder")), "hoarder", Hoarder::default());
    tickscope::check(&scene, 10.0).unwrap();
    // Memory that other tests have freed is used first, and the process does not grow by those copies.
    assert!(CACHES[1].load(Ordering::Relaxed) < 400, "{CACHES:?} for 600 frames");
}

/// It is a frame late for the player, but only for one second near the end.
#[derive(Clone, Default, Serialize, Deserialize)]
struct LateShadow {
    y: f32,
}

impl Entity for LateShadow {
    fn update(&mut self, cx: &mut Cx) {
        if (250.0..251.0).contains(&cx.time()) {
            self.y = cx.single::<Player>().unwrap().pos.y;
        }
    }
}

#[test]
fn a_bug_in_the_last_minute_of_a_long_play_is_found() {
    let scene = with(Scene::new(&kinds().entity::<LateShadow>("Shadow")), "shadow", LateShadow::default());
    let scene = (0..20).fold(scene, |scene, nth| with(scene, &format!("d{nth}"), Drifter::default()));
    let player = Player { vel: Vec2::new(0.0, 4.0), ..Player::default() };
    let report = tickscope::check(&with(scene, "player", player), 300.0).unwrap();
    assert_eq!(
        report.findings().iter().map(tickscope::Finding::field).collect::<Vec<_>>(),
        [Some("player.pos.y")],
        "{report}"
    );
    assert!(report.untested().is_empty(), "{report}");
}
