//! The simulation thread, driven as the window drives it.

use std::fmt::Write as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::*;
use crate::engine::{History, Journal, Simulation};
use crate::scene::{Edit, Scene};
use crate::sim::{Action, Kinds, Tier, World, steady_dt};
use crate::value::{Value, mix};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_mins(1);

struct Random(u64, u64);

impl Random {
    fn below(&mut self, end: u64) -> u64 {
        self.1 += 1;
        mix(self.0, self.1) % end
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }
}

struct Driver {
    debugger: Debugger,
    scene: Arc<Scene>,
    events: Vec<Event>,
}

fn quiet() -> Options {
    Options { keeps_checking: false, ..Options::default() }
}

impl Driver {
    fn of(text: &str) -> Self {
        let scene = Scene::parse(text, &Kinds::new()).unwrap();
        let world = scene.start().unwrap();
        Self::start(scene, world, Journal::new(0))
    }

    fn start(scene: Scene, world: World, journal: Journal) -> Self {
        let scene = Arc::new(scene);
        let world = Simulation::new(world);
        let history = History::with_journal(&world, journal, quiet().history_bytes);
        let debugger =
            Debugger::new(Host::start(scene.clone(), (world, history), &quiet(), RunSource::Document, || {}).unwrap());
        Self { debugger, scene, events: Vec::new() }
    }

    fn wait(&mut self, done: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !done(self) {
            assert!(began.elapsed() < PATIENCE, "the thread hangs");
            std::thread::sleep(Duration::from_micros(200));
            self.events.extend(self.debugger.poll());
        }
    }

    /// Sends a command, and waits until the thread has come to rest.
    fn ask(&mut self, command: Command) -> Arc<Snapshot> {
        self.debugger.send(command);
        self.wait(|driver| !driver.debugger.is_working() && !driver.debugger.snapshot().unwrap().status.incomplete);
        self.debugger.snapshot().unwrap().clone()
    }

    fn frames(&mut self, count: u64) -> Arc<Snapshot> {
        (1..count).for_each(|_| self.debugger.send(Command::Step(Unit::Frame, Direction::Forward)));
        self.ask(Command::Step(Unit::Frame, Direction::Forward))
    }

    fn arm(&mut self, conditions: impl IntoIterator<Item = Condition>) {
        let breakpoints = conditions.into_iter().map(Breakpoint::from).collect();
        self.ask(Command::SetOptions(Options { breakpoints, ..quiet() }));
    }

    fn show(&mut self, view: View) -> Arc<Snapshot> {
        self.ask(Command::SetView(Box::new(view)))
    }

    fn wait_until_saved(&mut self) {
        self.wait(|driver| driver.events.iter().any(|event| matches!(event, Event::Saved(_))));
        self.events.clear();
    }

    /// The hash of the thread's own world, by way of a save.
    fn hash(&mut self) -> u64 {
        let folder = tempfile::tempdir().unwrap();
        self.ask(Command::SaveMoment(folder.path().join("now.ron")));
        self.wait_until_saved();
        Scene::load(folder.path().join("now.ron"), &Kinds::new()).unwrap().start().unwrap().hash().unwrap()
    }

    /// Goes on from a file: a recording of the run, or a save of its last frame.
    fn reopen(&mut self, as_recording: bool) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.ron");
        if as_recording {
            self.debugger.send(Command::SaveRecording(path.clone()));
        } else {
            self.ask(Command::Seek(Moment::end_of(self.debugger.history.last())));
            self.ask(Command::SaveMoment(path.clone()));
        }
        self.wait_until_saved();
        let opened = crate::own_loop::open(&path, &Kinds::new()).unwrap();
        assert_eq!(opened.damage, None);
        *self = Self::start(opened.recording.start, opened.world, opened.recording.journal);
        self.ask(Command::Pause);
    }
}

fn random_scene(random: &mut Random) -> String {
    let mut entities = String::new();
    for number in 0..4 {
        let (tier, sort) = (random.pick(&["High", "Medium", "Low"]), random.pick(&["None", "None", "7", "12"]));
        let name = format!(r#"name: "e{number}", kind: "Walker""#);
        write!(entities, "({name}, tier: {tier}, sort: {sort}, state: (x: 0.0, v: 0.0)),").unwrap();
    }
    let (seed, fps, hz) = (random.below(1000), random.pick(&[30, 60, 72]), random.pick(&[24, 60, 100]));
    let (stagger, sort, delay) = (random.pick(&[true, false]), random.below(20), random.pick(&[0.0, 0.07, 0.3]));
    format!(
        r##"Scene(
            seed: {seed}, clock: (fps: {fps}, fixed_hz: {hz}), tiers: (stagger: {stagger}),
            scripts: {{
                "Walker": r#"
                    fn update(dt) {{ this.x += (rand() + get("e0").v) * dt; }}
                    fn fixed_update(dt) {{ if held("go") {{ this.v += dt; }} }}
                "#,
                "Spark": "fn update(dt) {{ this.age += dt; if this.age > 0.1 + rand() {{ kill(me()); }} }}",
                "Spawner": r#"fn run(dt) {{ add_entity("Spark", #{{ age: 0.0 }}); Flow::Again }}"#,
            }},
            tasks: [(name: "spawner", kind: "Spawner", sort: {sort}, delay: {delay})],
            entities: [{entities}],
            input: [(at: 0.2, press: "go"), (at: 0.9, release: "go")],
        )"##
    )
}

fn random_edit(random: &mut Random) -> Edit {
    let name = random.pick(&["e1", "e2", "e3"]).into();
    match random.below(5) {
        0 => Edit::SetTier { name, tier: random.pick(&Tier::ALL) },
        1 => Edit::SetEnabled { name, enabled: random.below(2) == 0 },
        2 => Edit::SetSort { name: random.pick(&["spawner".into(), name]), sort: Some(random.below(30) as i32) },
        3 => Edit::Move { names: vec![name], before: Some("e0".into()) },
        _ => Edit::SetField { name, path: "x".into(), value: Value::Float(random.below(9) as f64) },
    }
}

/// Each of these is hit soon in a random scene.
fn random_condition(random: &mut Random) -> Condition {
    random.pick(&[
        Condition::TaskRuns("spawner".into()),
        Condition::EntityUpdates("e0".into()),
        Condition::Spawned("Spark".into()),
        Condition::Killed("".into()),
        Condition::Changes(FieldAddress::new("e0", "x")),
        Condition::OverBudget(1.0),
    ])
}

fn random_step(random: &mut Random) -> Command {
    let unit = random.pick(&[Unit::Frame, Unit::FixedStep, Unit::Task, Unit::Call]);
    Command::Step(unit, random.pick(&[Direction::Forward, Direction::Forward, Direction::Back]))
}

#[test]
fn any_mix_of_steps_seeks_breakpoints_and_files_ends_in_the_hash_of_a_straight_run() {
    for seed in 0..12 {
        let random = &mut Random(seed, 0);
        let mut driver = Driver::of(&random_scene(random));
        let (mut straight, mut edits) = (driver.scene.start().unwrap(), Vec::new());
        for _ in 0..50 {
            let (moment, last) = (driver.ask(Command::Pause).position.moment, driver.debugger.history.last());
            match random.below(12) {
                0..=2 => drop(driver.ask(random_step(random))),
                3 | 4 => drop(driver.frames(1 + random.below(60))),
                5 | 6 => drop(driver.ask(Command::Seek(Moment {
                    frame: random.below(last + 1),
                    calls: random.below(9) as usize,
                    lines: random.below(3) as usize,
                }))),
                7 | 8 => {
                    driver.arm([random_condition(random)]);
                    driver.ask(Command::RunToHit(random.pick(&[Direction::Back, Direction::Forward])));
                }
                9 | 10 => {
                    let edit = random_edit(random);
                    edits.push((moment.frame, edit.clone()));
                    driver.ask(Command::Change(EditGroup::new("", vec![edit], EditScope::Run)));
                }
                _ => driver.reopen(random.below(3) > 0),
            }
        }
        let (last, fps) = (driver.debugger.history.last(), straight.clock().fps);
        for frame in 0..=last {
            if frame > 0 {
                straight.step(steady_dt(fps, frame)).unwrap();
            }
            edits.iter().filter(|(own, _)| *own == frame).for_each(|(_, edit)| edit.apply(&mut straight).unwrap());
        }
        driver.ask(Command::Seek(Moment::end_of(last)));
        assert_eq!(driver.hash(), straight.hash().unwrap(), "seed {seed}, {last} frames");
    }
}

#[test]
fn random_commands_never_hang_the_thread_or_make_it_panic() {
    for seed in 100..108 {
        let random = &mut Random(seed, 0);
        let mut driver = Driver::of(&random_scene(random));
        for _ in 0..300 {
            let name = random.pick(&["e0", "e1", "spawner", "input", "nobody", ""]);
            let (field, frame) = (FieldAddress::new(name, random.pick(&["x", "", "no.such"])), random.below(200));
            let moment = Moment {
                frame: random.pick(&[frame, 0, u64::MAX]),
                calls: random.pick(&[0, 3, usize::MAX]),
                lines: random.pick(&[0, 1, usize::MAX]),
            };
            let command = match random.below(16) {
                0 => random.pick(&[Command::Run, Command::Pause]),
                1..=4 => random_step(random),
                5 => Command::Seek(moment),
                6 => Command::RunToHit(random.pick(&[Direction::Back, Direction::Forward])),
                7 => random.pick(&[Command::LongFrame, Command::DropFuture, Command::DropGhost]),
                8 => Command::Input(random.pick(&[Action::Press("go".into()), Action::Axis("a".into(), f64::NAN)])),
                9 => Command::Change(EditGroup::new("", vec![random_edit(random)], EditScope::Run)),
                10 => Command::Change(EditGroup::new("", vec![Edit::Remove(name.into())], EditScope::Run)),
                11 => Command::Retract(vec![(frame, Edit::Remove(name.into()))]),
                12 => Command::Reinstate(vec![(frame, random_edit(random))]),
                13 => Command::Preview(frame, vec![random_edit(random)]),
                14 => Command::SetOptions(Options {
                    pacing: Pacing { speed: 16.0, fps: random.pick(&[None, Some(1.0), Some(240.0)]), jitter: 0.6 },
                    breakpoints: vec![Breakpoint {
                        condition: random_condition(random),
                        enabled: frame % 3 > 0,
                        only_if: None,
                    }],
                    history_bytes: random.pick(&[0, 20_000, 1 << 28]),
                    keeps_checking: false,
                }),
                _ => Command::SetView(Box::new(View {
                    filter: name.into(),
                    rows: 0..frame as usize,
                    selected: Some(name.into()),
                    question: Some(field.clone()),
                    reads_at: Some(moment),
                    plots: vec![Query::from(&field)],
                    watches: vec![Query::from(&field)],
                    table: None,
                    costs: Some(frame % 2 == 0),
                    chart: Some(vec![name.into()]),
                    compare: true,
                    half_updated: true,
                    ..View::default()
                })),
            };
            driver.debugger.send(command);
            if random.below(3) == 0 {
                driver.wait(|driver| driver.debugger.is_current());
            }
        }
        assert_eq!(driver.ask(Command::Pause).status.activity, Activity::Paused);
        let panicked = driver.events.iter().find(|event| format!("{event:?}").contains("panicked"));
        assert!(panicked.is_none(), "seed {seed}: {panicked:?}");
    }
}

const LAG: &str = r#"Scene(
    clock: (fps: 10, fixed_hz: 20, max_dt: None),
    scripts: {
        "Mover": "fn update(dt) { this.x += 10.0 * dt; }",
        "Body": "fn fixed_update(dt) { this.x += 1.0; }",
        "Follow": "fn run(dt) { this.seen = get(\"player\").x; }",
    },
    tasks: [(name: "follow", kind: "Follow", sort: 8, state: (seen: 0.0))],
    entities: [
        (name: "crowd", kind: "Mover", count: 50, state: (x: 0.0)),
        (name: "player", kind: "Mover", state: (x: 0.0)),
        (name: "body", kind: "Body", state: (x: 0.0)),
    ],
)"#;

#[test]
fn steps_stop_at_tasks_and_after_fixed_steps_and_come_back_the_same_way() {
    let mut driver = Driver::of(LAG);
    let mut walk = |unit, direction, steps| -> Vec<String> {
        (0..steps)
            .map(|_| driver.ask(Command::Step(unit, direction)).position.next_call.clone().unwrap_or_default())
            .collect()
    };
    assert_eq!(walk(Unit::Task, Direction::Forward, 5), ["fixedUpdate", "follow", "entityUpdate", "render", ""]);
    assert_eq!(walk(Unit::Task, Direction::Back, 2), ["render", "entityUpdate"]);
    assert_eq!(walk(Unit::FixedStep, Direction::Back, 2), ["follow", "fixed_update of body, step 2"]);
    assert_eq!(walk(Unit::FixedStep, Direction::Forward, 2), ["follow", "fixed_update of body, step 2"]);
    assert_eq!(driver.debugger.snapshot().unwrap().position.moment.shown_frame(), 2);
}

#[test]
fn the_chart_folds_like_entities_and_points_from_a_write_back_to_an_early_read() {
    let mut driver = Driver::of(LAG);
    driver.frames(3);
    let chart =
        driver.show(View { chart: Some(vec!["player".into()]), ..View::default() }).panels.chart.clone().unwrap();
    let columns: Vec<(&str, usize)> = chart.columns.iter().map(|column| (&*column.actor.name, column.count)).collect();
    assert_eq!(
        columns,
        [("input", 1), ("body", 1), ("body", 1), ("follow", 1), ("crowd#1", 50), ("player", 1), ("render", 1)]
    );
    let (row, read) = (&chart.rows[0], &chart.rows[0].marks[&3]);
    assert_eq!(row.field, FieldAddress::new("player", "x"));
    assert_eq!((read.read.as_deref(), read.changed_by), (Some("2"), Some(5)));
    assert_eq!((row.marks[&5].wrote.as_deref(), row.marks[&6].fed_by), (Some("2 → 3"), Some(5)));
    assert!(chart.rows[1..].iter().flat_map(|row| row.marks.values()).all(|mark| mark.changed_by.is_none()));
}

#[test]
fn a_plot_and_a_question_reach_back_before_they_were_opened() {
    let mut driver = Driver::of(LAG);
    driver.frames(100);
    let (field, question) = (FieldAddress::new("player", "x"), Some(FieldAddress::new("follow", "seen")));
    let snapshot =
        driver.show(View { plots: vec![Query::from(&field)], question: question.clone(), ..View::default() });
    assert_eq!(snapshot.panels.plots[0].points, (0..=100).map(|frame| [f64::from(frame); 2]).collect::<Vec<_>>());
    let latest = &snapshot.selection.causes.as_ref().unwrap().list[0];
    assert_eq!((latest.frame, latest.call.clone()), (100, Some(("follow".into(), 4))));
    let snapshot = driver.show(View { question, reads_at: Some(Moment::before_call(100, 4)), ..View::default() });
    let seen = &snapshot.selection.reads.as_ref().unwrap()[0];
    assert_eq!((&seen.field, &seen.value), (&field, &Value::Float(99.0)));
}

#[test]
fn history_keeps_within_its_budget_and_thins_before_it_forgets() {
    let mut driver = Driver::of(LAG);
    let whole = driver.frames(900).position.moment;
    let (keyframes, bytes) = (driver.debugger.keyframes.len(), driver.debugger.history_bytes);
    for (budget, forgets) in [(bytes * 2 / 3, false), (bytes / 5, true)] {
        driver.ask(Command::SetOptions(Options { history_bytes: budget, ..quiet() }));
        let history = &driver.debugger.history;
        assert!(driver.debugger.history_bytes <= budget && driver.debugger.keyframes.len() < keyframes);
        assert_eq!((history.first() > 0, history.last()), (forgets, whole.frame));
    }
}
