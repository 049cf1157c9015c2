//! The debugger's `Session`: a world (a copy of the game), its history, and the *moment* on the timeline that the
//! editor shows. The simulation thread owns it, and calls it to run, seek, step and edit. The history holds each
//! frame's dt and edits (input, and changes from outside), and *keyframes*: copies of the world from which a replay can
//! start.
//!
//! A frame is a sequence of *calls*, each one run of an entity's, a task's or a system's code. The world itself only
//! ever stands between frames. A moment inside a frame is a copy that was stopped after some of the frame's calls, so
//! stepping cannot change what the game does.

use std::collections::BTreeSet;
use std::sync::Arc;

use crossbeam_channel::Sender;

use super::game_link::CopyOfGame;
use super::ghost::Ghost;
use super::trace::Trace;
use crate::check::BotPlay;
use crate::debugger::protocol::news::{Message, Outbox};
use crate::debugger::{Direction, EditGroup, Event, FrameRecord, GhostKind, Moment, News, Unit};
use crate::engine::{History, Simulation};
use crate::error::{Error, Result};
use crate::scene::Edit;
use crate::sim::{Action, CurrentCall, Flicks, LineStepper, Probe, steady_dt};
use crate::value::Name;

/// A copy of the world that has run only the first `calls` calls of the next frame.
pub struct PartialFrame {
    pub calls: usize,
    pub world: Simulation,
    /// Where it has stopped inside a script.
    pub line_stepper: Option<LineStepper>,
}

pub struct Session {
    pub world: Simulation,
    pub history: History,
    /// Present while the moment shown is inside a frame.
    pub inside: Option<PartialFrame>,
    /// A second run with another outcome, which is shown beside this one.
    pub ghost: Option<Ghost>,
    /// Why the next frame fails.
    pub fault: Option<Error>,
    /// Counts the changes to what has been recorded. New frames and live input are not among them.
    pub revision: u64,
    /// The earliest frame whose state those changes may have altered. The snapshot builder takes it, to drop its stale
    /// samples.
    pub altered_from: Option<u64>,
    /// The rate of new frames, if the user has overridden the scene's.
    pub fps: Option<f64>,
    /// The cached list of the calls of the next frame, or of the frame that has just run.
    trace: Option<Arc<Trace>>,
    /// The last frame, while it has a dt but has never run to its end. Its first whole run is live play.
    unplayed: Option<u64>,
    /// Whether new frames are live play, which may touch files and the network. Those of an attached game's copy, and
    /// those of the bot (which plays with random input), are sandboxed replays.
    pub plays_live: bool,
    /// False if only an attached game can add frames, since it could not take over those that were run here.
    pub adds_frames: bool,
    /// The last frame whose log has been sent to the editor.
    logged: u64,
    /// The place at which `draw` failed in the last frame, so that the same failure is reported only once.
    draw_fault: Option<String>,
    /// Buttons let go during a replay, which would otherwise stay held when new frames begin.
    late_releases: BTreeSet<Name>,
    /// The frames after which a change was made here, and not by the game's own program.
    changed_after: BTreeSet<u64>,
    /// The result of `keyframes_summary` when the `Host` (the editor's handle on this thread) was last sent the
    /// history.
    keyframes_sent: (u64, usize, u64),
    outbox: Outbox,
    /// A panel's worker signals this when it has a result, which wakes the simulation thread.
    pub worker_finished: Sender<()>,
}

impl Session {
    /// `world` is the history's start, before the edits that follow its frame.
    pub fn new(
        mut world: Simulation,
        history: History,
        current_call: Arc<CurrentCall>,
        outbox: Outbox,
        worker_finished: Sender<()>,
    ) -> Self {
        history.journal().apply_edits(&mut world);
        world.output_mut().current_call = Some(current_call);
        world.output_mut().costs = Some(Vec::new());
        world.set_drawing(true);
        Self {
            logged: world.frame(),
            world,
            history,
            inside: None,
            ghost: None,
            fault: None,
            revision: 0,
            altered_from: None,
            fps: None,
            trace: None,
            unplayed: None,
            plays_live: true,
            adds_frames: true,
            draw_fault: None,
            late_releases: BTreeSet::new(),
            changed_after: BTreeSet::new(),
            keyframes_sent: (0, 0, 0),
            outbox,
            worker_finished,
        }
    }

    pub fn moment(&self) -> Moment {
        let lines =
            self.inside.as_ref().and_then(|inside| inside.line_stepper.as_ref()?.latest).map_or(0, |latest| latest.nth);
        Moment { frame: self.world.frame(), calls: self.inside.as_ref().map_or(0, |inside| inside.calls), lines }
    }

    /// The state at this moment, for evaluating expressions. They need it mutable although they change nothing.
    pub fn shown_mut(&mut self) -> &mut Simulation {
        self.inside.as_mut().map_or(&mut self.world, |inside| &mut inside.world)
    }

    /// The state at this moment.
    pub fn shown(&self) -> &Simulation {
        self.inside.as_ref().map_or(&self.world, |inside| &inside.world)
    }

    /// A copy of this moment for the game's own window. Inside a frame that has not drawn yet, it is drawn as it
    /// stands.
    pub fn copy_to_show(&mut self) -> Simulation {
        let mut copy = self.shown_mut().copy_to_show();
        if self.inside.is_some() {
            copy.output_mut().effects.clear();
            if copy.output().drawing.shapes.is_empty() {
                copy.render();
            }
        }
        copy
    }

    /// The calls of the frame that is shown, if they are at hand.
    pub fn shown_trace(&self) -> Option<&Arc<Trace>> {
        self.trace.as_ref().filter(|trace| trace.frame == self.moment().shown_frame())
    }

    /// The dt of the next frame, if it is recorded.
    pub fn recorded_dt(&self) -> Option<Flicks> {
        self.history.journal().real_dt(self.world.frame() + 1)
    }

    /// The rate of new frames.
    pub fn frame_rate(&self) -> f64 {
        self.fps.unwrap_or(self.world.clock().fps)
    }

    /// The dt of a new frame, without jitter.
    pub fn steady_dt(&self) -> Flicks {
        steady_dt(self.frame_rate(), self.world.frame() + 1)
    }

    /// Adds the next frame to the history with `real_dt`, unless it is recorded already.
    fn plan_frame(&mut self, real_dt: Flicks) {
        if self.recorded_dt().is_none() && self.adds_frames {
            for button in std::mem::take(&mut self.late_releases) {
                self.input(Action::Release(button));
            }
            self.history.extend(real_dt);
            self.outbox.send(Message::Extended(real_dt));
            self.unplayed = self.plays_live.then_some(self.history.last());
        }
    }

    /// Runs the next frame: as recorded, or else with `real_dt`. False if it fails; it then stays in the history, to
    /// be stepped through and run again.
    pub fn run_frame(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> bool {
        self.plan_frame(real_dt);
        let frame = self.world.frame() + 1;
        self.inside = None;
        self.fault = None;
        self.trace.take_if(|trace| trace.frame != frame);
        let outcome = if self.unplayed.take_if(|unplayed| *unplayed == frame).is_some() {
            let (answers, outcome) = self.history.play(&mut self.world, probe);
            for edit in answers {
                self.outbox.send(Message::Edited(frame - 1, edit));
            }
            outcome
        } else {
            self.history.replay(&mut self.world, probe).map(drop)
        };
        self.report(frame);
        if outcome.is_ok() {
            self.outbox.post(News::Ran(FrameRecord::of(&self.world)));
        }
        self.check_outcome(outcome)
    }

    /// Sends the editor the log of `frame`, unless it has had it, and any new failure of `draw`.
    fn report(&mut self, frame: u64) {
        const MOST_LINES: usize = 200;
        if frame > self.logged {
            self.logged = frame;
            let log = &self.world.output().log;
            for line in &log[log.len().saturating_sub(MOST_LINES)..] {
                self.outbox.post(News::Event(Event::Logged(line.clone())));
            }
        }
        // A `draw` that fails does so in every frame, and is reported when it begins to.
        let fault = self.world.output().draw_fault.as_ref();
        let place = fault.map(|fault| format!("{:?}", fault.place()));
        if let Some(fault) = fault.filter(|_| place != self.draw_fault) {
            self.outbox.tell(Event::Fault(frame, fault.to_string()));
        }
        self.draw_fault = place;
    }

    /// Returns whether `outcome` is a success. If not, it reports the error and keeps it as the next frame's fault.
    fn check_outcome(&mut self, outcome: Result<()>) -> bool {
        self.send_history_if_thinned();
        let Err(error) = outcome else { return true };
        self.outbox.tell(Event::Fault(self.world.frame() + 1, error.to_string()));
        self.fault = Some(error);
        self.redraw();
        false
    }

    /// Draws the present state, for when no frame has just run to draw it.
    pub fn redraw(&mut self) {
        let output = self.world.output_mut();
        output.debug.shapes.clear();
        output.draw_fault = None;
        self.world.render();
        self.reset_current_call();
    }

    /// Clears the record of which call is running, since a frame that failed or was stopped early leaves its last call
    /// there.
    pub fn reset_current_call(&self) {
        if let Some(current_call) = &self.world.output().current_call {
            current_call.clear();
            current_call.set_names_entities(self.world.entity_count() <= CurrentCall::MOST_ENTITIES_NAMED);
        }
    }

    /// Goes some of the way to `target`, running new frames if it lies past the last. True once there is no more to do.
    pub fn approach(&mut self, target: Moment) -> bool {
        /// This is small, so that the thread still takes commands and sends snapshots during a long seek.
        const FRAMES_AT_A_TIME: u64 = 30;
        let furthest = Moment::end_of(if self.adds_frames { u64::MAX } else { self.history.last() });
        let target = target.clamp(Moment::end_of(self.history.first()), furthest);
        if target.frame != self.world.frame() {
            self.inside = None;
            self.fault = None;
            // The seek stops one frame short, and that frame is run here, for its drawing and its costs. Nor may the
            // seek replay a frame that has yet to be played live.
            let last_played = self.unplayed.map_or(u64::MAX, |unplayed| unplayed - 1).min(self.history.last());
            let before = target.frame.saturating_sub(1).min(last_played).max(self.history.first());
            let keyframe = self.history.keyframe_for(before);
            let from = if (keyframe..=before).contains(&self.world.frame()) { self.world.frame() } else { keyframe };
            let outcome = self.history.seek(&mut self.world, before.min(from + FRAMES_AT_A_TIME));
            if !self.check_outcome(outcome) {
                return true;
            }
            if self.world.frame() == target.frame {
                self.redraw();
            } else if self.world.frame() == before && !self.run_frame(self.steady_dt(), None) {
                return true;
            }
            if self.world.frame() != target.frame {
                return false;
            }
        }
        self.enter(target);
        true
    }

    pub fn go(&mut self, target: Moment) {
        while !self.approach(target) {}
    }

    /// Steps into the next frame, by as many calls and script lines as `target` has.
    fn enter(&mut self, target: Moment) {
        self.inside = None;
        if !target.is_inside_a_frame() {
            return;
        }
        let moment = self.trace_ahead().moment(target.calls);
        if moment.frame > self.world.frame() {
            self.run_frame(self.steady_dt(), None);
            return;
        }
        let at_line = (target.lines > 0).then(|| self.history.view_at_line(&self.world, moment.calls, target.lines));
        self.inside = match at_line.filter(|(_, line_stepper)| line_stepper.locals.is_some()) {
            Some((world, line_stepper)) => {
                Some(PartialFrame { calls: moment.calls, world, line_stepper: Some(line_stepper) })
            }
            None if moment.calls == 0 => None,
            None => {
                let world = self.history.view_within(&self.world, moment.calls).ok();
                world.map(|world| PartialFrame { calls: moment.calls, world, line_stepper: None })
            }
        };
    }

    /// The nearest moment in the next frame, in `direction` from `origin`, at which a step of `unit` stops.
    fn stop_ahead(&mut self, unit: Unit, origin: Moment, direction: Direction) -> Option<Moment> {
        let trace = self.trace_ahead();
        match (unit, direction) {
            (Unit::Line, _) => trace.line_stop(&self.history, &self.world, origin, direction),
            (_, Direction::Forward) => trace.stops(unit).into_iter().find(|stop| *stop > origin),
            (_, Direction::Back) => trace.stops(unit).into_iter().rfind(|stop| *stop < origin),
        }
    }

    /// The trace of the next frame. That frame is added to the history if it is new.
    fn trace_ahead(&mut self) -> Arc<Trace> {
        self.plan_frame(self.steady_dt());
        // Tracing a large game takes seconds. Unless it sees the entities go by, the watchdog takes that for one hung
        // task.
        self.world.output().current_call.as_ref().inspect(|current_call| current_call.set_names_entities(true));
        let known = self.trace.take().filter(|trace| trace.frame == self.world.frame() + 1);
        self.trace.insert(known.unwrap_or_else(|| Arc::new(Trace::of(&self.history, &self.world)))).clone()
    }

    /// Moves to the nearest moment in `direction` at which a step of `unit` stops.
    pub fn step(&mut self, unit: Unit, direction: Direction) {
        /// How many frames to search, since a frame may have no fixed step or script line to stop at.
        const MOST_FRAMES: u64 = 120;
        let origin = self.moment();
        let previous_frame = origin.shown_frame().checked_sub(1).filter(|frame| *frame >= self.history.first());
        match (direction, previous_frame) {
            _ if unit == Unit::Line && self.world.outline().scripts().next().is_none() => {
                self.outbox.tell(Event::Note("Only scripts can be stepped by line, and this game has none.".into()));
            }
            (Direction::Forward, _) if unit == Unit::Frame => self.go(Moment::end_of(origin.frame + 1)),
            (Direction::Back, Some(frame)) if unit == Unit::Frame => self.go(Moment::end_of(frame)),
            (Direction::Back, None) => {}
            (Direction::Forward, _) => {
                for _ in 0..MOST_FRAMES {
                    if let Some(stop) = self.stop_ahead(unit, origin, direction) {
                        return self.go(stop);
                    }
                    if !self.run_frame(self.steady_dt(), None) {
                        return;
                    }
                }
            }
            (Direction::Back, Some(latest)) => {
                for frame in (latest.saturating_sub(MOST_FRAMES).max(self.history.first())..=latest).rev() {
                    self.go(Moment::end_of(frame));
                    if let Some(stop) = self.stop_ahead(unit, origin, direction) {
                        return self.go(stop);
                    }
                }
            }
        }
    }

    /// Applies and records live input. During a replay input is ignored, except that releases are kept for later.
    pub fn input(&mut self, action: Action) {
        let replaying = self.recorded_dt().is_some();
        match &action {
            Action::Release(button) if replaying => self.late_releases.insert(button.clone()),
            other => self.late_releases.remove(other.name()),
        };
        let edit = Edit::Input(action);
        if !replaying && self.history.edit(&mut self.world, edit.clone()).is_ok() {
            self.outbox.send(Message::Edited(self.world.frame(), edit));
        }
    }

    /// The edits after `frame` if the editor made any of them, and otherwise none.
    pub fn edits_if_changed_here(&self, frame: u64) -> &[Edit] {
        if self.changed_after.contains(&frame) { self.history.journal().edits(frame) } else { &[] }
    }

    /// Whether the editor has changed anything but input after `frame`.
    pub fn was_edited_after(&self, frame: u64) -> bool {
        self.edits_if_changed_here(frame).iter().any(|edit| !edit.is_input())
    }

    /// A copy of the world with the edits made.
    pub fn copy_with_edits(&self, edits: &[Edit]) -> Result<Simulation> {
        let mut trial = self.world.clone();
        edits.iter().try_for_each(|edit| trial.apply(edit)).map(|()| trial)
    }

    /// Records a frame that the attached game has run, with a copy of its state if it sent one.
    pub fn note_game_frame(&mut self, real_dt: Flicks, keyframe: Option<CopyOfGame>) {
        self.history.extend(real_dt);
        self.outbox.send(Message::Extended(real_dt));
        // A trace of this frame from before the game played it is empty, and so is dropped.
        self.trace.take_if(|trace| trace.frame == self.history.last());
        if let Some(keyframe) = keyframe {
            self.history.add_keyframe(&keyframe(), self.world.frame());
        }
    }

    pub fn note_game_edit(&mut self, edit: Edit) {
        let last = self.history.last();
        if self.world.frame() == last {
            let _ = self.world.apply(&edit);
        }
        self.history.note_edit(last, edit.clone());
        self.outbox.send(Message::Edited(last, edit));
    }

    /// Notes that the attached game's last edits were those of a change that the editor asked for.
    pub fn note_game_change(&mut self, change: EditGroup) {
        let last = self.history.last();
        self.changed_after.insert(last);
        self.note_revision(last);
        self.outbox.tell(Event::Changed(last, change));
    }

    /// Makes all of the edits or none, before the frame that is under way. If frames are recorded after it, the old
    /// outcome is kept as a ghost, so that the user can compare the two.
    pub fn edit(&mut self, edits: &[Edit]) -> Result<()> {
        let moment = self.moment();
        let trial = self.copy_with_edits(edits)?;
        self.keep_ghost(moment.frame);
        self.world.replace(trial);
        for edit in edits {
            self.history.note_edit(moment.frame, edit.clone());
        }
        self.changed_after.insert(moment.frame);
        self.note_revision(moment.frame);
        self.redraw();
        self.enter(moment);
        Ok(())
    }

    /// Keeps the run so far as a ghost, before the history is changed after `frame`.
    fn keep_ghost(&mut self, frame: u64) {
        self.ghost.take_if(|ghost| ghost.kind == GhostKind::Preview);
        match &mut self.ghost {
            Some(ghost) if ghost.pace.is_some() => {}
            Some(ghost) => ghost.from = ghost.from.min(frame),
            // A frame that has only been entered, or that fails, is no outcome to compare with.
            None if self.history.last() > frame + 1 => {
                self.ghost = Ghost::new(GhostKind::WhatIf, &self.history, frame).ok();
            }
            None => {}
        }
    }

    /// Undoes edits by taking them out of the history, or redoes them if `reinstates`. Each comes with the frame that
    /// it follows. The caller must then seek to the moment that it wants.
    pub fn rewrite(&mut self, edits: &[(u64, Edit)], reinstates: bool) {
        let first = self.history.first();
        let last = self.history.last();
        if edits.iter().any(|(frame, _)| *frame < first) {
            let text = "The history no longer reaches back to that change; restart to run without it.";
            return self.outbox.tell(Event::Warning(text.into()));
        }
        for (frame, edit) in edits {
            if reinstates {
                self.history.note_edit(last.min(*frame), edit.clone());
            } else {
                self.history.remove_edit(last.min(*frame), edit);
            }
        }
        let earliest = edits.iter().map(|(frame, _)| *frame).fold(last, u64::min);
        // A preview is now out of date, and so is a ghost that shared the rewritten frames with the real run.
        self.ghost
            .take_if(|ghost| ghost.kind == GhostKind::Preview || (ghost.pace.is_none() && ghost.from >= earliest));
        self.note_revision(earliest);
        let frame = earliest.min(self.world.frame());
        let outcome = self.history.reload(&mut self.world, frame);
        if self.check_outcome(outcome) {
            self.redraw();
        }
    }

    /// Replaces the frames after `play.first` with the input that the bot gave, so that the user can watch its bug
    /// happen.
    pub fn adopt(&mut self, play: &BotPlay) -> Result<()> {
        if play.first < self.history.first() {
            return Err(Error::input("the history no longer reaches back to where the bot began; explore again"));
        }
        self.go(Moment::end_of(play.first));
        self.drop_future();
        let plays_live = std::mem::replace(&mut self.plays_live, false);
        let mut inputs = play.inputs.iter().peekable();
        while self.world.frame() < play.last {
            while let Some((_, name, position)) = inputs.next_if(|(frame, ..)| *frame <= self.world.frame()) {
                self.input(crate::engine::action(name, *position));
            }
            if !self.run_frame(steady_dt(self.world.clock().fps, self.world.frame() + 1), None) {
                break;
            }
        }
        self.plays_live = plays_live;
        Ok(())
    }

    /// Forgets the frames after the world's.
    pub fn drop_future(&mut self) {
        if self.recorded_dt().is_some() {
            let frame = self.world.frame();
            self.keep_ghost(frame);
            self.history.truncate(frame);
            self.unplayed = None;
            self.note_revision(frame);
        }
    }

    /// Starts a ghost in which `edits` are made just before `frame`. The real run is not changed.
    pub fn preview(&mut self, frame: u64, edits: Vec<Edit>) -> Result<()> {
        // The check made these edits just before that frame, so the ghost has the very values that the finding gives.
        let mut ghost = Ghost::new(GhostKind::Preview, &self.history, frame.saturating_sub(1))?;
        edits.into_iter().try_for_each(|edit| ghost.history.edit(&mut ghost.world, edit))?;
        self.ghost = Some(ghost);
        Ok(())
    }

    pub fn set_budget(&mut self, bytes: usize) {
        self.history.set_budget(bytes, self.world.frame());
        self.send_history_if_thinned();
    }

    /// Notes that the history has changed after `frame`, and drops what was worked out from the old one.
    fn note_revision(&mut self, frame: u64) {
        self.inside = None;
        self.trace = None;
        self.fault = None;
        self.revision += 1;
        // The frame rate must be a paced ghost's only difference, so it is rebuilt with the change.
        if let Some(paced) = self.ghost.as_mut().and_then(|ghost| ghost.pace.take()) {
            self.ghost = Ghost::at_pace(&self.history, paced.other).ok();
        }
        self.logged = self.logged.min(frame);
        self.altered_from = Some(self.altered_from.map_or(frame, |earlier| earlier.min(frame)));
        self.send_history();
    }

    /// The first frame, the number of keyframes and the last keyframe: enough to tell when the keyframes have changed.
    fn keyframes_summary(&self) -> (u64, usize, u64) {
        (self.history.first(), self.history.keyframes().count(), self.history.keyframe_for(u64::MAX))
    }

    /// Sends the host a new copy of the history if the keyframes have changed. A stale copy would keep keyframes in
    /// memory that the budget has dropped.
    fn send_history_if_thinned(&mut self) {
        if self.keyframes_sent != self.keyframes_summary() {
            self.send_history();
        }
    }

    /// Sends the host a copy of the history.
    fn send_history(&mut self) {
        self.keyframes_sent = self.keyframes_summary();
        self.outbox.send(Message::History(Box::new(self.history.clone())));
    }
}
