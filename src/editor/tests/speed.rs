//! Prints the editor's figures for `docs/performance.md`:
//! `cargo test --release --lib editor::tests::speed -- --ignored --nocapture --test-threads 1`.

use super::*;
use crate::editor::ui::widgets::spread;
use crate::engine::{History, Simulation};
use crate::limits;
use crate::scene::Scene;
use crate::sim::SECOND;

fn kinds() -> Kinds {
    crate::stock::with_stock_kinds(Kinds::new())
}

fn patrols(count: usize) -> String {
    format!(r#"Scene(entities: [(name: "p", kind: "Patrol", count: {count}, state: (scatter: true))])"#)
}

fn time(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn time_a_ui_frame(window: &mut Window) -> f64 {
    time(|| {
        window.harness.step();
        window.harness.ctx.tessellate(window.harness.output().shapes.clone(), 1.0);
    })
}

/// The simulation's frames a second, and the median milliseconds of a frame of the UI, layout and tessellation.
fn running(count: usize, viewport: bool) -> (f64, f64) {
    let mut window = Window::with_kinds(&patrols(count), &kinds());
    if !viewport {
        crate::editor::chrome::dock::reveal(&mut window.editor_mut().tree, Pane::Log);
    }
    window.harness.get_by_label("Run").click();
    window.until(|window| window.frame() > 30);
    let (first, began, mut times) = (window.frame(), Instant::now(), Vec::new());
    while began.elapsed() < Duration::from_secs(5) {
        times.push(time_a_ui_frame(&mut window));
        std::thread::sleep(Duration::from_secs_f64((1.0 / 60.0 - times[times.len() - 1]).max(0.0)));
    }
    window.harness.step();
    ((window.frame() - first) as f64 / began.elapsed().as_secs_f64(), spread(times)[0] * 1e3)
}

#[test]
#[ignore = "a measurement"]
fn the_editor_with_a_large_game() {
    let [(_, small), (fps, large), (fps_drawn, drawn)] =
        [(100, false), (100_000, false), (100_000, true)].map(|(count, viewport)| running(count, viewport));
    println!("\nThe simulation, 100,000 entities: {fps:.1} fps; {fps_drawn:.1} fps with the viewport (target 60)");
    println!("A frame of the UI, viewport aside: {small:.2} ms with 100, {large:.2} ms with 100,000");
    println!("  {:.2} times (target 2); {drawn:.2} ms with the viewport", large / small);
}

/// The median and the 99th percentile, in milliseconds, of the frames of the UI that show another frame of the game.
fn scrubbing(count: usize) -> [f64; 2] {
    let (mut window, _server) = other_engine::attached_with(Some(pictures::sprites(count)));
    let bar = window.rect("Scrubber");
    window.harness.hover_at(bar.left_center());
    window.harness.drag_at(bar.left_center());
    let mut times = Vec::new();
    for nth in 0..600_u16 {
        // The recording fills the first third of the timeline.
        window.harness.hover_at(bar.lerp_inside(egui::vec2(f32::from((nth % 200).abs_diff(100)) / 300.0, 0.5)));
        let before = window.frame();
        let took = time_a_ui_frame(&mut window);
        times.extend((window.frame() != before).then_some(took * 1e3));
        std::thread::sleep(Duration::from_secs_f64((1.0 / 60.0 - took).max(0.0)));
    }
    assert!(times.len() > 300, "only {} frames of the game were shown", times.len());
    let [median, p99, _] = spread(times);
    [median, p99]
}

#[test]
#[ignore = "a measurement"]
fn scrubbing_ten_thousand_sprites() {
    let [[few, _], [median, p99]] = [2, 10_000].map(scrubbing);
    println!("\nA frame of the UI while scrubbing 10,000 sprites: median {median:.2} ms, p99 {p99:.2} ms");
    println!(
        "  {:.2} times that with 2 sprites; p99 is {:.2} of a frame at 60 fps (target 1)",
        median / few,
        p99 * 0.06
    );
}

#[test]
#[ignore = "a measurement"]
fn history_on_ten_minutes_of_ten_thousand_entities() {
    const FRAMES: u64 = 36_000;
    const LAP: u64 = 800;
    let mut plain = Simulation::new(Scene::parse(&patrols(10_000), &kinds()).unwrap().start().unwrap());
    let (mut world, mut history) = (plain.clone(), History::new(&plain, limits::HISTORY_BYTES));
    let (mut off, mut on) = (Vec::new(), Vec::new());
    for _ in 0..FRAMES / LAP {
        off.push(time(|| (0..LAP).for_each(|_| plain.play(SECOND / 60, None).1.unwrap())) / LAP as f64);
        on.push(
            time(|| {
                (0..LAP).for_each(|_| {
                    world.play(SECOND / 60, None).1.map(|()| history.note_frame(&world, SECOND / 60)).unwrap();
                });
            }) / LAP as f64,
        );
    }
    assert_eq!((world.hash(), history.first()), (plain.hash(), 0));
    let (off, on, megabytes) = (spread(off)[0], spread(on)[0], history.bytes() >> 20);
    println!("\nA frame of 10,000 entities: {:.1} µs, and {:.1} µs with history", off * 1e6, on * 1e6);
    println!("  {:.2} times (target 1.1); ten minutes are held in {megabytes} MB", on / off);
    // The worst seek is to the frame before a keyframe. Each is timed beside plain frames, since the machine's speed
    // drifts, and on a copy of the history, since a seek leaves keyframes behind. The middle of five tries counts.
    let targets: Vec<u64> = history.keyframes().skip(1).map(|frame| frame - 1).collect();
    let mut once = |frame: u64| {
        let mut history = history.clone();
        let seek = time(|| history.reload(&mut world, frame).unwrap());
        seek * 100.0 / time(|| (0..100).for_each(|_| plain.replay(SECOND / 60, None).unwrap()))
    };
    let mut cost = |frame: u64| spread((0..5).map(|_| once(frame)).collect())[0];
    let costs: Vec<(u64, f64)> = targets.into_iter().map(|frame| (frame, cost(frame))).collect();
    for (part, from, target) in [("in the last minute", FRAMES - 3600, 100), ("anywhere", 0, 1000)] {
        let [median, _, worst] =
            spread(costs.iter().filter(|(frame, _)| *frame >= from).map(|(_, cost)| *cost).collect());
        println!("The longest seeks {part}: median {median:.0} frames' cost, worst {worst:.0} (target {target})");
    }
}
