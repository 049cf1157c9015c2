//! Drives a game through the editor's own client, since the window would bring a GUI into this package's build.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use tickscope::FindingKind;
use tickscope::attach;
use tickscope::debugger::{
    Command, Condition, Debugger, Direction, Divergence, EditGroup, EditScope, EntityListQuery, Event, FieldAddress,
    Moment, Options, Query, Snapshot, TableView, Unit, View,
};
use tickscope::engine_api::{Edit, Value};

use crate::support::Game;

const PLAYER_X: &str = "player.Transform.translation.x";

struct Editor {
    game: Child,
    debugger: Debugger,
    events: Vec<Event>,
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = (self.game.kill(), self.game.wait());
    }
}

impl Editor {
    fn attached(game: &Game, command: &str) -> Self {
        let child =
            game.command(command).env("TMPDIR", game.folder.path()).stderr(Stdio::null()).spawn().expect("the game");
        let connect = |_| {
            std::thread::sleep(Duration::from_millis(20));
            let listening = attach::list(&game.folder.path().join("sockets"), None).ok()?.pop()?.ok()?;
            attach::connect(&listening.socket, || {}).ok()
        };
        let (_, remote) = (0..3000).find_map(connect).expect("a socket");
        let mut editor = Self { game: child, debugger: Debugger::new(remote), events: Vec::new() };
        editor.show(View::default());
        editor
    }

    fn show(&mut self, view: View) {
        self.send(Command::SetView(Box::new(View { rows: 0..50, selected: Some("player".into()), ..view })));
    }

    fn send(&mut self, command: Command) {
        self.debugger.send(command);
    }

    fn snapshot(&self) -> &Snapshot {
        self.debugger.snapshot().expect("a snapshot")
    }

    #[track_caller]
    fn until(&mut self, is_done: impl Fn(&Snapshot) -> bool) {
        let began = Instant::now();
        while !self.debugger.is_current() || !is_done(self.snapshot()) {
            assert!(began.elapsed() < Duration::from_mins(10), "it never happened: {:?}", self.events);
            std::thread::sleep(Duration::from_millis(5));
            self.events.extend(self.debugger.poll());
        }
    }

    #[track_caller]
    fn settle(&mut self, command: Command) {
        self.send(command);
        self.until(|snapshot| snapshot.is_paused() && !snapshot.status.incomplete);
    }

    fn player_x(&self) -> f64 {
        let player = self.snapshot().selection.inspected.as_ref().expect("the player");
        player.state.at("Transform.translation.x").and_then(Value::number).expect("its position")
    }
}

fn place_of(snapshot: &Snapshot, system: &str) -> Option<usize> {
    snapshot.game.systems.as_ref()?.iter().position(|row| row.actor.name == system)
}

fn set_player_x(x: f32) -> Command {
    let edit = Edit::SetField { name: "player".into(), path: "Transform.translation.x".into(), value: Value::F32(x) };
    Command::Change(EditGroup::new("it", vec![edit], EditScope::Run))
}

#[test]
fn a_live_game_is_followed_paused_stepped_and_let_go() {
    let game = Game::with("live");
    let recorded =
        || std::fs::read_to_string(game.folder.path().join("run.ron")).unwrap().matches("Frame(").count() as u64;
    let mut editor = Editor::attached(&game, "record run.ron");
    editor.until(|snapshot| snapshot.status.is_live && snapshot.position.moment.frame > 30);
    editor.settle(Command::Pause);
    // It is longer than the clamp, so that the pause would show if it counted.
    std::thread::sleep(Duration::from_secs(1));
    let paused_at = recorded();
    editor.settle(Command::Step(Unit::Frame, Direction::Forward));
    assert_eq!(editor.snapshot().position.moment, Moment::end_of(paused_at + 1));
    let places =
        ["note_jump", "fall", "steer", "move_player", "follow_player"].map(|name| place_of(editor.snapshot(), name));
    assert!(places[0].is_some() && places.is_sorted(), "{places:?}");

    editor.settle(Command::Seek(Moment::end_of(20)));
    editor.settle(set_player_x(50.0));
    assert!(editor.events.iter().any(|event| matches!(event, Event::Refused(why) if why.contains("while it is live"))));
    assert_eq!((editor.snapshot().position.moment.frame, recorded()), (20, paused_at + 1));
    editor.send(Command::Run);
    editor.until(|snapshot| snapshot.position.moment.frame > paused_at + 10);
    let time_at = |frame: u64| game.json(&format!("run run.ron --frames {frame}"))["time"].as_f64().unwrap();
    assert!(time_at(paused_at + 1) - time_at(paused_at) < 0.249);
}

#[test]
fn a_replay_is_rewound_questioned_checked_and_mended() {
    let game = Game::recorded("camera");
    let mut editor = Editor::attached(&game, "edit run.ron");
    editor.show(View {
        question: Some(FieldAddress::parse("camera.Transform")),
        chart: Some(Vec::new()),
        ..View::default()
    });
    for frame in [120, 40] {
        editor.settle(Command::Seek(Moment::end_of(frame)));
        let latest = &editor.snapshot().selection.causes.as_ref().unwrap().list[0];
        assert!(latest.frame == frame && format!("{:?}", latest.line_of_code).contains("game.rs"));
    }
    let is_read_early = |snapshot: &Snapshot| {
        let chart = snapshot.panels.chart.as_ref().expect("the chart");
        let reader = chart.columns.iter().position(|column| column.task == "follow_player").expect("its column");
        let mut rows = chart.rows.iter().filter(|row| row.field.owner == "player");
        rows.any(|row| row.marks.get(&reader).is_some_and(|mark| mark.changed_by.is_some()))
    };
    assert!(
        is_read_early(editor.snapshot())
            && editor.snapshot().viewport.picture.as_ref().is_some_and(|picture| picture.origins.len() > 2)
    );
    editor.send(Command::Check);
    editor.until(|snapshot| {
        snapshot.panels.findings.list.first().is_some_and(|card| card.kind == FindingKind::StaleRead)
    });
    let (_, edits) = editor.snapshot().panels.findings.list[0].fix.clone().unwrap();
    editor.settle(Command::Change(EditGroup::new("the fix", edits, EditScope::Run)));
    editor.settle(Command::Step(Unit::Frame, Direction::Forward));
    assert!(place_of(editor.snapshot(), "move_player") < place_of(editor.snapshot(), "follow_player"));
    assert!(!is_read_early(editor.snapshot()));
}

#[test]
fn a_replay_has_every_panel_and_stops_between_two_systems() {
    let game = Game::recorded("");
    let mut editor = Editor::attached(&game, "edit run.ron");
    let coins = TableView {
        selection: EntityListQuery { kind: Some("Coin".into()), ..EntityListQuery::default() },
        rows: 0..20,
    };
    let x = vec![Query(PLAYER_X.into())];
    editor.show(View { plots: x.clone(), watches: x, table: Some(coins), costs: Some(false), ..View::default() });
    let breakpoints = vec![Condition::Crosses(FieldAddress::parse(PLAYER_X), 1.0).into()];
    editor.send(Command::SetOptions(Options { breakpoints, keeps_checking: false, ..Options::default() }));
    editor.settle(Command::RunToHit(Direction::Forward));

    let (hit, crossed_at) = (editor.snapshot().position.moment, editor.player_x());
    assert!(hit.calls > 0 && (1.0..1.2).contains(&crossed_at), "{hit:?} {crossed_at}");
    let panels = &editor.snapshot().panels;
    assert!((panels.watches[0].1.as_ref().unwrap().parse::<f64>().unwrap() - crossed_at).abs() < 1e-3);
    assert_eq!(panels.plots[0].points.len(), 151);
    assert!(panels.table.as_ref().is_some_and(|table| table.total > 0 && !table.columns.is_empty()));
    assert!(panels.costs.as_ref().unwrap().by_kind.iter().any(|cost| cost.who.name == "move_player"));
    editor.settle(Command::Step(Unit::Task, Direction::Back));
    assert!(editor.player_x() < 1.0 && editor.snapshot().position.next_call.as_deref() == Some("move_player"));
}

#[test]
fn a_what_if_on_a_value_is_compared_with_the_play() {
    let game = Game::recorded("");
    let mut editor = Editor::attached(&game, "edit run.ron");
    editor.show(View { compare: true, ..View::default() });
    editor.settle(Command::Seek(Moment::end_of(60)));
    let as_played = editor.player_x();
    editor.settle(Command::Seek(Moment::end_of(50)));
    let moved_since = as_played - editor.player_x();
    editor.settle(set_player_x(-20.0));
    editor.settle(Command::Seek(Moment::end_of(60)));
    assert!((editor.player_x() - (moved_since - 20.0)).abs() < 1e-3, "{}", editor.player_x());
    let ghost = editor.snapshot().viewport.ghost.as_ref().unwrap();
    assert!(matches!(ghost.divergence.as_deref(), Some(Divergence::At { frame: 51, .. })), "{:?}", ghost.divergence);
    assert!(ghost.differences.as_ref().unwrap().iter().any(|difference| difference.field.to_string() == PLAYER_X));
}
