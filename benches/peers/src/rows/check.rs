//! `check` on five seconds of many innocent entities and one planted bug: a camera that runs before its target.

use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, EntityOptions, FindingKind, Scene};

use crate::race::{Race, timed, verdict};
use crate::{Result, patrol};

/// "About ten seconds", in nanoseconds.
const PATIENCE: f64 = 12e9;

#[derive(Clone, Serialize, Deserialize)]
struct Camera {
    x: f32,
    target: EntityId,
}

impl Entity for Camera {
    fn update(&mut self, cx: &mut Cx) {
        if let Ok(target) = cx.get::<patrol::Patrol>(self.target) {
            self.x = target.x;
        }
    }
}

fn rust_scene(count: usize) -> Result<Scene> {
    let options = EntityOptions::new();
    let mut scene = patrol::fill(Scene::new(&patrol::kinds().entity::<Camera>("Camera")), count, &options)?;
    let target = scene.add_entity("player", patrol::Patrol::<0>::nth(1), &options)?;
    scene.add_entity("camera", Camera { x: 0.0, target }, &options.sort(8))?;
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

/// Fails unless the planted bug is the one finding.
fn find_the_bug(scene: &Scene) -> Result {
    let report = tickscope::check(scene, 5.0)?;
    match report.findings() {
        [only] if only.kind() == FindingKind::StaleRead && only.names().any(|name| name == "camera") => Ok(()),
        _ => Err(format!("expected the planted stale read alone, but got:\n{report}").into()),
    }
}

fn measure(language: &str, count: usize, scene: fn(usize) -> Result<Scene>) -> Result {
    let (usual, large) = (scene(count)?, scene(10 * count)?);
    let medians = Race::new(format!("Finding one bug among {language} entities, on all cores"), 1)
        .rounds(1)
        .once(&format!("{} entities", 10 * count), || timed(|| find_the_bug(&large)))
        .once(&format!("{count} entities"), || timed(|| find_the_bug(&usual)))
        .at_most(15.0)
        .run()?;
    println!("  {count} entities in about ten seconds: {}", verdict(medians[1] <= PATIENCE));
    Ok(())
}

pub fn rust() -> Result {
    measure("Rust", 10_000, rust_scene)
}

pub fn scripted() -> Result {
    measure("scripted", 300, scripted_scene)
}
