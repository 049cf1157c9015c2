//! The thread that takes the window's commands, and keeps a replay at the frame that they ask for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::questions::Questions;
use super::showing::{self, Shown, States};
use crate::debugger::news::Frames;
use crate::debugger::{Activity, Change, Chart, Command, Direction, Event, Fault, Moment, News, Reach, Snapshot, View};
use crate::error::{Error, Result};
use crate::scene::Edit;
use crate::sim::Catalog;
use crate::subject::{Flicks, Guest, GuestRun, Leash, Look, Patch, flicks};
use crate::value::to_value;

/// How often a running game is shown.
const REFRESH: Duration = Duration::from_millis(33);
/// After a jump, so many frames are replayed for the graphs.
const LEAD_IN: u64 = 150;
/// How much of a live game a check takes, in frames.
const CHECKED_LIVE: u64 = 300;

pub struct Outlet {
    pub news: Sender<News>,
    pub snapshots: Sender<Snapshot>,
    pub unread: Receiver<Snapshot>,
    pub wake: Box<dyn Fn() + Send + Sync>,
}

impl Outlet {
    fn tell(&self, news: News) {
        let _ = self.news.send(news);
    }
}

pub struct Viewer {
    recorded: Arc<dyn Guest>,
    /// That, with the orders among `edits`.
    guest: Arc<dyn Guest>,
    edits: Vec<Edit>,
    revision: u64,
    leash: Option<Arc<dyn Leash>>,
    outlet: Outlet,
    finished: Receiver<()>,
    questions: Questions,
    view: View,
    handled: u64,
    /// The frame to show. With `None`, a live game's latest.
    target: Option<u64>,
    /// While it runs: the moment at which the shown frame was due.
    running: Option<Instant>,
    /// It stands at the shown frame.
    replay: Option<Box<dyn GuestRun>>,
    shown: Option<Shown>,
    /// The frame that fails, and how.
    fault: Option<(u64, Error)>,
    /// The window has the dts up to the first, and the statistics of the second.
    told: (u64, BTreeSet<u64>),
    has_told_of_departure: bool,
    keeps_checking: bool,
}

impl Viewer {
    pub fn new(guest: Arc<dyn Guest>, outlet: Outlet) -> Self {
        let ((finish, finished), leash) = (crossbeam_channel::bounded(1), guest.leash());
        Self {
            recorded: guest.clone(),
            guest,
            edits: Vec::new(),
            revision: 0,
            target: leash.is_none().then_some(1),
            running: leash.is_some().then(Instant::now),
            leash,
            outlet,
            finished,
            questions: Questions::new(&finish),
            view: View::default(),
            handled: 0,
            replay: None,
            shown: None,
            fault: None,
            told: (0, BTreeSet::new()),
            has_told_of_departure: false,
            keeps_checking: false,
        }
    }

    pub fn run(mut self, commands: &Receiver<Command>) {
        self.publish(Activity::Seeking);
        loop {
            let began = Instant::now();
            if let Err(error) = self.catch_up() {
                self.outlet.tell(News::Event(Event::Refused(error.to_string())));
                self.fault = Some((self.frame() + 1, error));
            }
            self.publish(if self.running.is_some() { Activity::Running } else { Activity::Paused });
            let is_busy = self.running.is_some() || self.target.is_none() || self.questions.is_checking();
            let rest = if is_busy { REFRESH.saturating_sub(began.elapsed()) } else { Duration::from_hours(1) };
            crossbeam_channel::select! {
                recv(commands) -> command => match command {
                    Ok(command) => [command].into_iter().chain(commands.try_iter()).for_each(|command| self.obey(command)),
                    // A pause may have been obeyed after the host let go.
                    Err(_) => return self.hold_after(None),
                },
                recv(self.finished) -> _ => {}
                default(rest) => {}
            }
        }
    }

    fn frame(&self) -> u64 {
        self.shown.as_ref().map_or(0, |shown| shown.frame)
    }

    /// The last frame that can be shown.
    fn end(&self) -> u64 {
        self.fault.as_ref().map_or(self.guest.last(), |(frame, _)| frame - 1)
    }

    fn hold_after(&self, frame: Option<u64>) {
        self.leash.iter().for_each(|leash| leash.hold_after(frame));
    }

    /// Pauses. A live game runs on to the frame if it has not come that far.
    fn go_to(&mut self, frame: u64) {
        let last = self.guest.last();
        self.hold_after(Some(frame.max(last)));
        (self.running, self.target) = (None, Some(frame).filter(|frame| self.leash.is_none() || *frame < last));
    }

    fn obey(&mut self, command: Command) {
        self.handled += 1;
        let now = self.target.map_or(self.guest.last(), |target| target.min(self.end()));
        let refusal = |what: &str| Err(Error::input(format!("that cannot be done with a Bevy game: {what}")));
        let outcome = match command {
            Command::Change(change) => self.change(change),
            Command::Retract(edits) => {
                let mut kept = self.edits.clone();
                for (_, edit) in edits {
                    kept.iter().rposition(|own| *own == edit).map(|nth| kept.remove(nth));
                }
                self.set_edits(kept)
            }
            Command::Reinstate(edits) => {
                self.set_edits(self.edits.iter().cloned().chain(edits.into_iter().map(|(_, edit)| edit)).collect())
            }
            Command::SaveMoment(_) | Command::SaveRecording(_) | Command::SaveRepro(..) => {
                refusal("its recording is the one that `TICKSCOPE` names")
            }
            Command::FillIn(_) | Command::LongFrame | Command::DropFuture | Command::Explore => {
                refusal("it plays as it was recorded")
            }
            other => {
                self.steer(other, now);
                Ok(())
            }
        };
        outcome.unwrap_or_else(|error| self.outlet.tell(News::Event(Event::Refused(error.to_string()))));
    }

    fn steer(&mut self, command: Command, now: u64) {
        match command {
            Command::Run => {
                self.hold_after(None);
                (self.running, self.target) = (Some(Instant::now()), self.leash.is_none().then_some(now));
            }
            Command::Pause => self.go_to(now),
            Command::Step(_, Direction::Forward) => self.go_to(now + 1),
            Command::Step(_, Direction::Back) => self.go_to(now.saturating_sub(1)),
            Command::Seek(moment) => self.go_to(moment.shown_frame()),
            Command::RunTo(frame) => self.go_to(frame),
            Command::Check => self.check(now),
            Command::SetOptions(options) => {
                // A check would slow a live game, and so is made only when asked for.
                let keeps_checking = options.keeps_checking && self.leash.is_none();
                if !std::mem::replace(&mut self.keeps_checking, keeps_checking) && keeps_checking {
                    self.check(now);
                }
            }
            Command::SetView(view) => self.view = *view,
            _ => {}
        }
    }

    fn check(&mut self, now: u64) {
        self.questions.check(if self.leash.is_some() {
            [now.saturating_sub(CHECKED_LIVE), now]
        } else {
            [0, self.guest.last()]
        });
    }

    fn change(&mut self, change: Change) -> Result<()> {
        for edit in &change.edits {
            match edit {
                Edit::Move { .. } if self.leash.is_some() => {
                    return Err(Error::input(
                        "a live game keeps its order; replay it with `TICKSCOPE=\"edit FILE\"` to try another",
                    ));
                }
                Edit::Move { .. } | Edit::Allow(_) => {}
                _ => return Err(Error::input("of a Bevy game, only the order of systems can be changed here")),
            }
        }
        self.set_edits([&self.edits[..], &change.edits].concat())?;
        self.outlet.tell(News::Event(Event::Changed(self.frame(), Change { reach: Reach::Run, ..change })));
        Ok(())
    }

    /// Another order holds from the first frame on.
    fn set_edits(&mut self, edits: Vec<Edit>) -> Result<()> {
        let moves = |edits: &[Edit]| {
            let moves = edits.iter().filter(|edit| matches!(edit, Edit::Move { .. }));
            Patch { edits: moves.filter_map(|edit| to_value(edit).ok()).collect(), ..Patch::default() }
        };
        let patch = moves(&edits);
        if patch != moves(&self.edits) {
            self.guest =
                if patch.edits.is_empty() { self.recorded.clone() } else { self.recorded.reordered(&patch)? };
            (self.revision, self.replay, self.fault) = (self.revision + 1, None, None);
            self.told.1.clear();
        }
        self.edits = edits;
        self.questions.outdate();
        if self.keeps_checking {
            self.check(self.frame());
        }
        Ok(())
    }

    fn catch_up(&mut self) -> Result<()> {
        if let (Some(due), Some(target)) = (&mut self.running, &mut self.target) {
            let mut late: Flicks = flicks(due.elapsed().as_secs_f64().min(0.25));
            while let Some(dt) = self.guest.real_dt(*target + 1).filter(|dt| *dt <= late || late >= flicks(0.25)) {
                (*target, late) = (*target + 1, (late - dt).max(0));
            }
            *due = Instant::now().checked_sub(Duration::from_secs_f64(crate::subject::seconds(late))).unwrap_or(*due);
        }
        loop {
            let frame = self.target.unwrap_or(u64::MAX).max(1).min(self.end());
            self.running.take_if(|_| {
                frame == self.fault.as_ref().map_or(self.guest.last(), |(at, _)| at - 1) && self.leash.is_none()
            });
            if frame == 0 || (frame == self.frame() && self.replay.is_some()) || self.show(frame)? {
                return Ok(());
            }
        }
    }

    /// False if a frame fails on the way.
    fn show(&mut self, frame: u64) -> Result<bool> {
        let now = self.frame();
        let (mut replay, start) =
            if let Some(replay) = self.replay.take().filter(|_| (now + 1..=now + LEAD_IN).contains(&frame)) {
                (replay, now)
            } else {
                // A few frames in any case, so that every schedule is likely to have run.
                let start = frame.saturating_sub(if self.told.1.contains(&frame) { 8 } else { LEAD_IN });
                (self.guest.replay_from(start)?, start)
            };
        let states = |replay: &dyn GuestRun| {
            let mut all = replay.states();
            all.sort_by_cached_key(|(party, _)| (party.kind.clone(), party.name.len(), party.name.clone()));
            States { guest: self.guest.clone(), all }
        };
        for own in start + 1..=frame {
            let before = (own == frame).then(|| states(&*replay));
            let ran = replay.step(None, &[], if own == frame { Look::CallsAndDrawing } else { Look::Nothing });
            let ran = match ran {
                Ok(ran) => ran,
                Err(failed) => {
                    self.outlet.tell(News::Event(Event::Fault(own, failed.failure.error.to_string())));
                    self.fault = Some((own, failed.failure.error));
                    return Ok(false);
                }
            };
            let (timing, systems) = (replay.timing(), replay.systems());
            self.told.1.insert(own);
            self.outlet.tell(News::Ran(showing::record(own, timing, &systems)));
            if let Some(before) = before {
                self.shown = Some(Shown {
                    frame,
                    before,
                    after: states(&*replay),
                    calls: ran.calls,
                    drawing: ran.drawing,
                    timing,
                    systems,
                });
            }
        }
        self.replay = Some(replay);
        Ok(true)
    }

    fn publish(&mut self, activity: Activity) {
        let (after, last) = (self.told.0, self.guest.last());
        if last > after {
            let dts = (after + 1..=last).filter_map(|frame| self.guest.real_dt(frame)).collect();
            self.outlet.tell(News::Frames(Frames { first: 0, after, dts, keyframes: Vec::new(), bytes: 0 }));
            self.told.0 = last;
        }
        if let Some(departure) = self.guest.departure().filter(|_| !self.has_told_of_departure) {
            self.has_told_of_departure = true;
            let warning = format!("What is shown is a replay, and {}.", departure.message);
            self.outlet.tell(News::Event(Event::Warning(warning)));
        }
        let (view, frame) = (&self.view, self.frame());
        let mut snapshot = Snapshot {
            handled: self.handled,
            activity,
            moment: Moment::end_of(frame),
            last_frame: last,
            is_live: self.leash.is_some() && activity == Activity::Running,
            fault: self
                .fault
                .as_ref()
                .filter(|(at, _)| *at == frame + 1)
                .map(|(_, error)| Fault::of(error, &Catalog::default())),
            selected: view.selected.clone(),
            systems: Some(Vec::new()),
            ..Snapshot::default()
        };
        if let Some(shown) = &self.shown {
            (snapshot.time, snapshot.timers, snapshot.systems) =
                (shown.timing.time, shown.timers(), Some(shown.systems.clone()));
            (snapshot.entities, snapshot.pointed, snapshot.drawing) =
                (shown.entities(view), shown.pointed(view), shown.drawing.clone());
            snapshot.inspected = view.selected.as_ref().and_then(|name| shown.inspected(name));
            snapshot.chart =
                view.chart.as_ref().map(|focus| Arc::new(Chart::of(frame, &shown.calls, &shown.before, focus)));
        }
        let allows =
            self.edits.iter().filter_map(|edit| if let Edit::Allow(allow) = edit { Some(allow.clone()) } else { None });
        self.questions.answer((&self.guest, self.revision), &allows.collect::<Vec<_>>(), view, &mut snapshot);
        let _ = self.outlet.unread.try_recv();
        let _ = self.outlet.snapshots.try_send(snapshot);
        (self.outlet.wake)();
    }
}
