//! `check` on large games, each with one planted bug that must be the one finding. Times are processor time.

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, EntityOptions, FindingKind, Game, Kinds, Scene};

use crate::race::Race;
use crate::{Result, patrol};

/// It runs before its target, which it follows from the time `from` on.
#[derive(Clone, Serialize, Deserialize)]
struct Camera {
    x: f32,
    from: f64,
    target: EntityId,
}

impl Entity for Camera {
    fn update(&mut self, cx: &mut Cx) {
        if cx.time() >= self.from
            && let Ok(target) = cx.get::<patrol::Patrol>(self.target)
        {
            self.x = target.x;
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Map {
    tiles: Vec<Vec<u8>>,
    walked: f32,
}

impl Entity for Map {
    fn update(&mut self, cx: &mut Cx) {
        self.walked += f32::from(self.tiles[1][1]) * cx.dt();
    }
}

/// It measures how crowded it is by all the others.
#[derive(Clone, Serialize, Deserialize)]
struct Watcher {
    x: f32,
    crowding: f32,
}

impl Entity for Watcher {
    fn update(&mut self, cx: &mut Cx) {
        self.crowding = cx.iter::<Self>().map(|(_, other)| 1.0 / (1.0 + (other.x - self.x).abs())).sum();
    }
}

fn kinds() -> Kinds {
    patrol::kinds().entity::<Camera>("Camera").entity::<Map>("Map").entity::<Watcher>("Watcher")
}

fn patrols(count: usize, lag_from: f64) -> Result<Scene> {
    let options = EntityOptions::new();
    let mut scene = patrol::fill(Scene::new(&kinds()), count, &options)?;
    let target = scene.add_entity("player", patrol::Patrol::<0>::nth(1), &options)?;
    scene.add_entity("camera", Camera { x: 0.0, from: lag_from, target }, &options.sort(8))?;
    Ok(scene)
}

fn scripted_scene(count: usize) -> Result<Scene> {
    let patrol = |n: usize| {
        let x = 20.0 * (n * 617 % 1000) as f64 / 1000.0 - 10.0;
        format!(r#"(name: "patrol{n}", kind: "Patrol", state: (x: {x:?}, dir: 1.0, speed: 4.0)),"#)
    };
    let patrols: String = (0..count).map(patrol).collect();
    let text = format!(
        r##"(
            scripts: {{
                "Patrol": "fn update(dt) {{
                    this.x += this.dir * this.speed * dt;
                    if abs(this.x) > 10.0 {{ this.x = 20.0 * sign(this.x) - this.x; this.dir = -this.dir; }}
                }}",
                "Camera": r#"fn update(dt) {{ this.x = get("patrol1").x; }}"#,
            }},
            entities: [{patrols} (name: "camera", kind: "Camera", sort: 8, state: (x: 0.0))],
        )"##
    );
    Ok(Scene::parse(&text, &patrol::kinds())?)
}

fn find_the_bug(scene: &Scene, seconds: u32) -> Result<f64> {
    let began = ProcessTime::now();
    let report = tickscope::check(scene, seconds.into())?;
    match report.findings() {
        [only] if only.kind() == FindingKind::StaleRead && only.names().any(|name| name == "camera") => {
            Ok(began.elapsed().as_secs_f64() * 1e9)
        }
        _ => Err(format!("expected the planted stale read alone, but got:\n{report}").into()),
    }
}

fn replay(scene: &Scene, seconds: u32) -> Result<f64> {
    let (mut game, began) = (Game::new(scene)?, ProcessTime::now());
    (0..60 * seconds).try_for_each(|_| game.step(1.0 / 60.0))?;
    Ok(began.elapsed().as_secs_f64() * 1e9)
}

fn against_a_replay(title: &str, scene: &Scene, seconds: u32) -> Result {
    let race = Race::new(title, 1).rounds(1).once("check", || find_the_bug(scene, seconds));
    race.once("a plain replay", || replay(scene, seconds)).run()?;
    // Only Linux says.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("  the process's peak memory so far: {}", peak.trim());
    }
    Ok(())
}

pub fn crowd() -> Result {
    against_a_replay("Five seconds of 100,000 entities", &patrols(100_000, 0.0)?, 5)
}

pub fn long() -> Result {
    against_a_replay("Five minutes of 2,000 entities, with the bug from minute 4", &patrols(2_000, 240.0)?, 300)
}

pub fn scripted() -> Result {
    against_a_replay("Five seconds of 3,000 scripted entities", &scripted_scene(3_000)?, 5)
}

pub fn all_read_all() -> Result {
    let mut scene = patrols(0, 0.0)?;
    for n in 0..2_000_u16 {
        scene.add_entity(&format!("watcher{n}"), Watcher { x: n.into(), crowding: 0.0 }, &EntityOptions::new())?;
    }
    against_a_replay("Five seconds of 2,000 entities that each read all the others", &scene, 5)
}

pub fn map() -> Result {
    let with_map = |side: usize| -> Result<Scene> {
        let mut scene = patrols(10, 0.0)?;
        scene.add_entity("map", Map { tiles: vec![vec![1; side]; side], walked: 0.0 }, &EntityOptions::new())?;
        Ok(scene)
    };
    let (large, small) = (with_map(256)?, with_map(16)?);
    let race = Race::new("Five seconds with a map that stands still", 1).rounds(3);
    race.once("256 by 256", || find_the_bug(&large, 5)).once("16 by 16", || find_the_bug(&small, 5)).run()?;
    Ok(())
}
