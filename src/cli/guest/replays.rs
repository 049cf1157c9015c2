//! `run`, `trace` and `why`, on a guest's recording.

use super::naming::GuestNaming;
use crate::cli::arguments::{Play, Trace, Why};
use crate::cli::exit::Stop;
use crate::cli::output::{self, Out, Progress};
use crate::cli::{run, trace, why};
use crate::error::Error;
use crate::history::calls_that_change;
use crate::sim::Pace;
use crate::subject::{Call, Flicks, Guest, GuestRun, Life, Look, Party, flicks};
use crate::value::{Value, mix};
use crate::words;

pub fn warn_of_departure(guest: &dyn Guest) {
    guest.departure().inspect(|departure| output::note("warning", &departure.message));
}

/// A replay from the start, at the pace that the flags ask for.
struct Player<'a> {
    run: Box<dyn GuestRun>,
    naming: GuestNaming<'a>,
    frame: u64,
    pace: Option<Pace>,
    /// The real time that is left of the recording.
    left: Flicks,
}

impl<'a> Player<'a> {
    fn new(guest: &'a dyn Guest, play: &Play) -> Result<Self, Error> {
        let pace = play.dts.clone().map(|dts| Pace::Dts(dts.0)).or(play.fps.map(Pace::Fps));
        let left = (1..).map_while(|frame| guest.real_dt(frame)).sum();
        let naming = GuestNaming { guest, living: [].into() };
        Ok(Self { run: guest.replay_from(0)?, naming, frame: 0, pace, left })
    }

    fn has_more(&self) -> bool {
        let stands = matches!(&self.pace, Some(Pace::Dts(dts)) if dts.iter().all(|dt| *dt == 0));
        if self.pace.is_none() || stands { self.frame < self.naming.guest.last() } else { self.left > 0 }
    }

    fn step(&mut self, look: Look) -> Result<Vec<Call>, Error> {
        let frame = self.run.step(self.pace.as_ref().map(|pace| pace.dt(self.frame + 1, self.frame)), &[], look);
        let frame = frame.map_err(|failed| failed.failure.error)?;
        (self.frame, self.left) = (self.frame + 1, self.left - self.run.timing().real_dt);
        for life in frame.calls.iter().flat_map(|call| &call.lives) {
            if let Life::Spawned(party, _) = life {
                self.naming.living.insert(party.id, party.clone());
            }
        }
        Ok(frame.calls)
    }

    fn states(&mut self) -> Vec<(Party, Value)> {
        let states = self.run.states();
        self.naming.living = states.iter().map(|(party, _)| (party.id, party.clone())).collect();
        states
    }

    /// Runs `frames`, or else the rest of the recording.
    fn play(
        &mut self,
        frames: Option<u64>,
        look: Look,
        mut each: impl FnMut(&Self, Vec<Call>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (first, guest) = (self.frame, self.naming.guest);
        let mut progress = Progress::new("running", frames.unwrap_or(guest.last()), look == Look::Nothing);
        let mut outcome = Ok(());
        while outcome.is_ok() && frames.map_or(self.has_more(), |frames| self.frame - first < frames) {
            outcome = self.step(look).map_err(Stop::from).and_then(|calls| each(self, calls));
            progress.set(self.frame - first);
        }
        drop(progress);
        warn_of_departure(guest);
        outcome
    }
}

pub fn run(guest: &dyn Guest, play: &Play) -> Result<(), Stop> {
    let mut player = Player::new(guest, play)?;
    player.play(play.frames, Look::Nothing, |_, _| Ok(()))?;
    let mut states = player.states();
    states.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    let ending = run::Ending {
        frame: player.frame,
        time: player.run.timing().time,
        hash: states.iter().fold(0, |hash, (party, state)| state.hash(mix(hash, party.id.key))),
        count: states.len(),
        departure: guest.departure().map(|departure| departure.frames.into()),
    };
    run::print(&ending, states.into_iter(), &player.naming, play.json)
}

pub fn trace(guest: &dyn Guest, Trace { play, from }: &Trace) -> Result<(), Stop> {
    let (mut player, mut out) = (Player::new(guest, play)?, Out::new());
    while player.run.timing().time < from.map_or(0, flicks) && player.has_more() {
        player.step(Look::Nothing)?;
    }
    player.states();
    player.play(play.frames, Look::Order, |player, calls| {
        trace::print_frame(&mut out, (player.frame, player.run.timing().dt), &calls, &player.naming, play.json)
    })?;
    out.finish()
}

/// If game code fails, it answers for the frames before that, and then reports the failure.
pub fn why(guest: &dyn Guest, arguments: &Why) -> Result<(), Stop> {
    let ((name, path), most) = (why::address(arguments), why::causes_wanted(arguments));
    let (mut player, mut causes) = (Player::new(guest, &arguments.play)?, Vec::new());
    let outcome = player.play(arguments.play.frames, Look::Order, |player, calls| {
        for mut call in calls {
            call.writes.retain(|write| write.owner.answers_to(&name));
            calls_that_change(player.frame, &call, &name, &path, &mut causes);
        }
        causes.drain(..causes.len().saturating_sub(most));
        Ok(())
    });
    causes.reverse();
    // After a failure the run is of no more use, and the frame before is replayed.
    if outcome.is_err() {
        let frames = Some(player.frame);
        player = Player::new(guest, &arguments.play)?;
        player.play(frames, Look::Nothing, |_, _| Ok(()))?;
    }
    let states = player.states();
    let living: Vec<&(Party, Value)> = states.iter().filter(|(party, _)| party.answers_to(&name)).collect();
    let past = causes.iter().find_map(|cause| cause.owner(&name));
    let Some(owner) = living.first().map(|(party, _)| party).or(past) else {
        let names = states.iter().map(|(party, _)| party.name.as_str());
        return Err(Error::input(words::unknown("entity or resource", &name, names)).into());
    };
    let owner = if owner.name == name { owner.clone() } else { Party { name: name.clone(), ..Party::default() } };
    let values: Result<Vec<Value>, Error> =
        living.iter().map(|(party, state)| why::part(state, party, &path)).collect();
    let was_written = causes.iter().any(|cause| matches!(cause.what, crate::history::Happening::Wrote(_)));
    let value = match values {
        Err(error) if !was_written => return Err(error.into()),
        Ok(values) if name.ends_with('*') => Some(Value::List(values)),
        values => values.ok().and_then(|mut values| values.pop()),
    };
    outcome.and(why::print(arguments, (&owner, value), causes, [0, player.frame], &player.naming))
}
