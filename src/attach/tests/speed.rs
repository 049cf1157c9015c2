//! Prints the figures on attaching for `docs/performance.md`:
//! `cargo test --release --no-default-features --features cli,attach --lib attach::tests::speed -- --ignored
//! --nocapture`.

use super::*;

fn crowd() -> Game {
    let scene = r#"Scene(entities: [(name: "runner", kind: "Patrol", count: 10000, state: (scatter: true))])"#;
    Game::new(&Scene::parse(scene, &crate::stock::with_stock_kinds(Kinds::new())).unwrap()).unwrap()
}

fn frames(game: &mut Game, count: u32) -> f64 {
    let began = Instant::now();
    (0..count).for_each(|_| game.step(1.0 / 60.0).unwrap());
    began.elapsed().as_secs_f64()
}

fn rank(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

#[test]
#[ignore = "a measurement"]
fn listening_and_being_attached() {
    // Two games differ by more than this through where their memory lies, so many pairs are tried, in both orders.
    let mut ratios: Vec<f64> = (0..40)
        .map(|nth| {
            let (mut games, folder) = ([crowd(), crowd()], tempfile::tempdir().unwrap());
            games.iter_mut().zip(["a.ron", "b.ron"]).for_each(|(game, file)| game.record(folder.path().join(file)));
            games[nth % 2].listen_in(folder.path()).unwrap();
            let mut laps: Vec<f64> = (0..21)
                .map(|_| games.each_mut().map(|game| frames(game, 160)))
                .map(|took| took[nth % 2] / took[1 - nth % 2])
                .collect();
            rank(&mut laps, 0.5)
        })
        .collect();
    println!("\nListening, against recording alone: {:.3} times (target 1.01)", rank(&mut ratios, 0.5));

    let mut pair = Pair::listening(crowd());
    let at_60_fps = |pair: &mut Pair| {
        let mut limiter = crate::FrameLimiter::new(60.0);
        let mut shares: Vec<f64> = (0..600)
            .map(|_| {
                limiter.wait();
                pair.debugger.as_mut().map(Debugger::poll);
                frames(&mut pair.game, 1) * 60.0 * 100.0
            })
            .collect();
        let mean = shares.iter().sum::<f64>() / shares.len() as f64;
        format!("mean {mean:.2}%, p99 {:.2}%", rank(&mut shares, 0.99))
    };
    let alone = at_60_fps(&mut pair);
    pair.attach().unwrap();
    pair.ask(Command::SetOptions(Options::default()));
    pair.ask(Command::SetView(Box::new(View {
        rows: 0..64,
        selected: Some("runner#1".into()),
        chart: Some(Vec::new()),
        ..View::default()
    })));
    println!("A step of 10,000 entities, of a 60 fps frame: {alone}; attached, {} (target 10%)", at_60_fps(&mut pair));
    assert_eq!(pair.snapshot().viewport.drawing.len(), 10_000);
}
