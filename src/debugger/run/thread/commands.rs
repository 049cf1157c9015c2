//! Carries out the editor's commands on the simulation thread, whose loop calls `carry_out` for each. Most act on the
//! session, which is the game, its history and the *moment* (the point on the timeline) that is shown. A slow command,
//! such as a seek, only sets the thread's `Mode`, and the loop then does the work a frame at a time.
//!
//! A *ghost* is a second run that is drawn over the real one. With a `game_link`, the editor is attached to a game that
//! runs in its own loop, which is *held* while the editor has paused it.

use std::sync::atomic::Ordering;

use super::{MOST_FRAMES_AHEAD, Mode, SimulationThread};
use crate::debugger::panels::defaults;
use crate::debugger::run::background_jobs;
use crate::debugger::run::breakpoints::BackwardSearch;
use crate::debugger::run::ghost::Ghost;
use crate::debugger::run::pacer::Pacer;
use crate::debugger::{Command, Direction, EditGroup, EditScope, Event, Moment, ToGame};
use crate::error::{Error, Result};
use crate::scene::Edit;
use crate::sim::{Flicks, SECOND};

/// The dt of `Command::LongFrame`, with which the user tests how the game copes with a hitch.
const LONG_FRAME: Flicks = SECOND / 4;

impl SimulationThread {
    /// Refuses a command that the game cannot take, and otherwise brings the run to the moment that it acts on.
    fn prepare_for(&mut self, command: &Command) -> Result<()> {
        if !self.session.adds_frames && command.rewrites_history() {
            return Err(Error::input(
                "this game cannot be changed while it is live; to try that on its recording, use `TICKSCOPE=\"edit FILE\"`",
            ));
        }
        // Most commands act on the moment shown, so a seek that is under way is finished first.
        let needs_a_moment = !matches!(
            command,
            Command::Pause
                | Command::Seek(_)
                | Command::Input(_)
                | Command::SetView(_)
                | Command::SetOptions(_)
                | Command::SetScene(_)
        );
        while needs_a_moment && matches!(self.mode, Mode::Seeking { .. }) {
            self.channels.heartbeat.fetch_add(1, Ordering::Relaxed);
            self.work()?;
        }
        if let Some(game_link) = &mut self.game_link
            && !game_link.is_held()
            && command.needs_the_game_paused()
        {
            game_link.hold(&mut self.session);
            self.session.go(Moment::end_of(self.session.history.last()));
        }
        Ok(())
    }

    pub(super) fn carry_out(&mut self, command: Command) -> Result<()> {
        self.prepare_for(&command)?;
        let moment = self.session.moment();
        let running = matches!(self.mode, Mode::Running(..));
        match command {
            Command::Run => {
                self.mode = Mode::Running(moment, Pacer::default());
                self.comparison_ends = None;
            }
            Command::Pause => self.pause(),
            Command::Step(unit, direction) => {
                self.mode = Mode::Paused;
                if direction == Direction::Forward {
                    self.fetch_frame_for(Moment::end_of(moment.frame + 1));
                }
                self.session.step(unit, direction);
            }
            Command::Seek(target) => {
                // A background check may have found a bug past the last recorded frame, and the user can go there too.
                let furthest = Moment::end_of(self.session.history.last().max(self.panels.checks.furthest()));
                self.mode = Mode::Seeking { target: target.min(furthest), then_run: false };
            }
            Command::RunTo(frame) => {
                let target = Moment::end_of(frame.min(self.session.history.last() + MOST_FRAMES_AHEAD));
                self.mode = Mode::Seeking { target, then_run: false };
            }
            Command::RunToHit(_) if self.active.is_empty() => self.note("No breakpoint is set."),
            // An attached game runs at normal speed, since reaching the hit may take the player's input.
            Command::RunToHit(Direction::Forward) if self.game_link.is_some() => {
                self.mode = Mode::Running(moment, Pacer::default());
            }
            Command::RunToHit(Direction::Forward) => self.mode = Mode::RunningToHit(moment),
            Command::RunToHit(Direction::Back) => {
                self.mode = Mode::Searching(Box::new(BackwardSearch::new(&self.session.history, moment)?));
            }
            Command::LongFrame => {
                self.drop_future();
                self.run_frame(moment, LONG_FRAME);
            }
            Command::DropFuture if self.is_live() => {}
            Command::DropFuture => self.drop_future(),
            Command::Input(_) if matches!(self.mode, Mode::Seeking { .. }) || self.game_link.is_some() => {}
            Command::Input(action) => self.session.input(action),
            Command::Change(change) => self.change(change)?,
            Command::FillIn(change) => {
                // The edits are alternatives: the first that can be completed is made, or else the last error is
                // reported.
                let tried = change.edits.iter().map(|edit| defaults::filled_in(&self.session.world, edit.clone()));
                let edits = tried.reduce(Result::or).transpose()?.into_iter().collect();
                self.change(EditGroup { edits, ..change })?;
            }
            Command::Retract(ref edits) | Command::Reinstate(ref edits) => {
                self.session.rewrite(edits, matches!(command, Command::Reinstate(_)));
                self.mode = Mode::Seeking { target: moment, then_run: running };
            }
            Command::Preview(frame, edits) => {
                self.session.preview(frame, edits)?;
                self.panels.forget_ghost();
            }
            Command::ShowPace(pace, last) => {
                self.session.go(Moment::end_of(pace.start));
                self.session.ghost = Some(Ghost::at_pace(&self.session.history, pace)?);
                self.panels.forget_ghost();
                self.mode = Mode::Running(self.session.moment(), Pacer::default());
                self.comparison_ends = Some(last);
            }
            Command::DropGhost => self.session.ghost = None,
            Command::Check | Command::Explore => self.panels.checks.ask(matches!(command, Command::Explore)),
            Command::Adopt(number) => {
                let Some(play) = self.panels.checks.finding(number)?.bot.clone() else { return Ok(()) };
                self.mode = Mode::Paused;
                self.recording_ends = None;
                self.session.adopt(&play)?;
                self.panels.checks.keep_findings(&self.session);
            }
            Command::SaveMoment(path) => self.save_moment(path)?,
            Command::SaveRepro(number, path) => {
                let finding = self.panels.checks.finding(number)?.clone();
                background_jobs::save_repro(&self.session.history, &self.scene, finding, path, &self.channels.outbox);
            }
            // `Host` has already started these as background jobs.
            Command::SaveRecording(_) | Command::Verify(_) => {}
            Command::SetScene(scene) => {
                if (&scene.about.allow, &scene.about.rules) != (&self.scene.about.allow, &self.scene.about.rules) {
                    self.panels.checks.start_afresh();
                }
                self.scene = scene;
            }
            Command::SetOptions(options) => self.set_options(options),
            Command::SetView(view) => self.panels.view = *view,
        }
        Ok(())
    }

    /// If `change` edits a script before any frame has run, returns the edits that reset that script's entities and
    /// tasks to the states that the scene declares. The new script's `defaults` then fill those in, as on loading the
    /// scene.
    fn fresh_states(&self, change: &EditGroup) -> Vec<Edit> {
        let world = &self.session.world;
        let is_changed = |kind: &crate::value::Name| {
            let changes_it = |edit: &Edit| match edit {
                Edit::SetScript { kind: edited, .. } => edited == kind,
                other => matches!(other, Edit::SetHelpers(_)),
            };
            self.scene.about.scripts.contains_key(kind) && change.edits.iter().any(changes_it)
        };
        if change.scope != EditScope::RunAndScene || world.frame() > 0 {
            return Vec::new();
        }
        // An entity that is declared with a count exists only as `name#1`, `name#2` and so on.
        let is_there = |name: &str| world.resolve(name).or_else(|_| world.resolve(&format!("{name}#1"))).is_ok();
        let restated = self.scene.setup.declared().filter(|(name, kind, _)| is_changed(kind) && is_there(name));
        // The empty path stands for the whole state.
        restated
            .map(|(name, _, state)| Edit::SetField { name: name.clone(), path: "".into(), value: state.clone() })
            .collect()
    }

    /// Makes a group of edits in the session, or sends it to the attached game if that is running.
    fn change(&mut self, mut change: EditGroup) -> Result<()> {
        if let Some(game_link) = self.game_link.as_ref().filter(|game_link| !game_link.is_held()) {
            // The edits are tried on a copy first, so that the game is not sent any that fail.
            return self.session.copy_with_edits(&change.edits).map(|_| game_link.order(ToGame::Change(change)));
        }
        change.edits.extend(self.fresh_states(&change));
        self.session.edit(&change.edits)?;
        self.channels.outbox.tell(Event::Changed(self.session.world.frame(), change));
        Ok(())
    }
}
