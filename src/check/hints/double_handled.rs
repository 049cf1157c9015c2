//! Tests for the `double-handled` hint: one event is acted on twice. There are three cases:
//!
//! - A press: one press of Escape closes the map, and then opens the menu because the map is closed.
//! - A death: two bullets hit an enemy, and both add to the score.
//! - A pickup: two players touch a coin in the same frame, and both get it.
//!
//! The suspects come from the *survey*, a traced replay of the whole recording. Each test replays the frame with one
//! thing changed, and returns a hint or `Err(Cleared)`. A *reward* is an amount that a call adds to a field, or an
//! entity that it spawns. A *lethal* write reduces another entity's numeric field, such as its health, to 0 or less.

use crate::check::replay::{Context, Field, Replayer, SuspectedBug, Traced, Trial, compare};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Replayed, Tested, Verdicts, first_proof};
use crate::check::survey::{Pair, Survey, links};
use crate::error::Result;
use crate::subject::{Actor, Call, Change, Flicks, Line, Role, SECOND, Shift, TraceLevel, Write};
use crate::value::{Name, Value};
use crate::words;

/// The share of the check's budget for presses.
const PRESS_SHARE: f64 = 0.03;
/// The share of the check's budget for deaths, and as much again for pickups.
const DEATH_SHARE: f64 = 0.04;
/// The most victims of one call that are tested, which bounds the cost of a call that kills a crowd.
const MOST_VICTIMS: usize = 3;
/// A press is put off by this long to see its frame without it. Any time well beyond a frame would do.
const PRESS_DELAY: Flicks = SECOND;
/// How long after a lethal write a second reward is looked for, since the victim may not be removed at once.
const REWARD_WINDOW: Flicks = SECOND / 2;
/// Amounts are multiplied by this and rounded, so that rewards which differ only by rounding are equal.
const REWARD_SCALE: f64 = 1e3;
/// To replay a hit that the victim survives, its health is raised by this many times the damage.
const HEALTHY_HITS: f64 = 3.0;
/// The health is raised by this much more, in case other hits are larger than that one.
const HEALTHY_MARGIN: f64 = 50.0;

/// If two callers give equal rewards in more than one frame in this many, that is routine and not a pickup.
const RARE_ONE_IN: usize = 10;
/// The most examples that are tried for one button or killer, and the most readers that are tried in one frame.
const EXAMPLES: usize = 12;

/// Whether the write is not of a float, and so sets a mode or steps a count rather than moving something.
fn is_discrete(write: &Write) -> bool {
    !matches!(write.to.bare(), Value::Float(_) | Value::F32(_))
}

/// Starts a hint about two calls, placed at `line` of the second.
fn hint(replayer: &Replayer, frame: u64, message: String, [first, second]: [&Call; 2], line: Option<Line>) -> Finding {
    let mut hint = Finding::new(FindingKind::DoubleHandled, frame, message);
    hint.involve([second.actor(), first.actor()]);
    hint.place = replayer.place(line, second);
    hint.call_ids = vec![first.id(), second.id()];
    hint
}

/// Tests the press of `button` in `frame`. A *listener* is a call that reads the button. The press is handled twice if,
/// with two listeners swapped, it takes two presses to reach the state that one press reached in the recording.
fn press(replayer: &Replayer, (button, frame): (&Name, u64)) -> Tested<Finding> {
    /// The frames between the made-up release and the second press, and after that press, for listeners to see each.
    const GAP: usize = 2;
    let traced = replayer.trace(frame)?;
    let mut inputs = traced.calls.iter().filter(|call| call.role == Role::Input).flat_map(|call| &call.writes);
    let pressed = inputs.find(|write| write.path == *button).ok_or(Cleared)?;
    let postpone_press = [Change::ShiftInput(Shift::Button(button.clone(), PRESS_DELAY))];
    let idle = replayer.run(frame - 1, None)?.step(None, &postpone_press, TraceLevel::Calls)?.calls;
    // A listener's answer to the press is what it changes only when the press comes.
    let answers = |call: &Call| -> Vec<Write> {
        let happens_anyway =
            |write: &Write| idle.iter().any(|other| other.id() == call.id() && other.write_to_same(write).is_some());
        call.writes.iter().filter(|write| is_discrete(write) && !happens_anyway(write)).cloned().collect()
    };
    let listeners: Vec<(&Call, Vec<Write>)> =
        (traced.calls.iter().filter(|call| call.may_read(pressed)).take(EXAMPLES))
            .map(|call| (call, answers(call)))
            .filter(|(_, writes)| !writes.is_empty())
            .collect();
    let later = |nth: usize| &listeners[nth + 1..];
    let pairs = listeners.iter().enumerate().flat_map(|(nth, first)| later(nth).iter().map(move |next| (first, next)));
    first_proof(pairs.map(|((first, answer), (second, next_answer))| {
        // Two calls are tied if nothing declares their order. Only those may be swapped.
        let tie = replayer.subject.tie(first, second, &traced.calls).ok_or(Cleared)?;
        if !answer.iter().any(|write| second.may_read(write)) {
            return Err(Cleared);
        }
        let outcome = |is_swapped: bool, presses: usize| -> Replayed<Vec<Option<Value>>> {
            let mut run = replayer.run(frame - 1, None)?;
            let swap = is_swapped.then_some(Change::Before(tie.second, tie.first));
            run.step(None, swap.as_slice(), TraceLevel::Nothing)?;
            for nth in 0..2 * GAP {
                // A second press is a release, and then a press `GAP` frames later.
                let again = (presses == 2 && nth % GAP == 0).then(|| Change::Button(button.clone(), nth > 0));
                run.step(None, again.as_slice(), TraceLevel::Nothing)?;
            }
            Ok(answer.iter().chain(next_answer).map(|write| run.value(write.owner.id, &write.path)).collect())
        };
        let [played, swapped] = [outcome(false, 1)?, outcome(true, 1)?];
        if swapped == played || outcome(true, 2)? != played {
            return Err(Cleared);
        }
        let [one, other] = [first, second].map(|call| call.actor().label());
        let message = format!("one press of `{button}` is acted on by both {one} and {other}");
        let mut hint = hint(replayer, frame, message, [first, second], next_answer[0].line);
        let [changed, then_changed] = [&answer[0], &next_answer[0]].map(Write::label);
        hint.details = vec![
            format!(
                "The first changes {changed}. The second sees that, takes the same press, and changes {then_changed}."
            ),
            "With the two swapped, it takes two presses to do the same.".into(),
        ];
        hint.field = Some(next_answer[0].field());
        hint.advice = "give each press to one listener, from a single piece of code that decides which".into();
        Ok(hint)
    }))
}

/// Something that a call pays out, such as score or loot.
#[derive(PartialEq)]
enum Reward {
    /// It adds to this field. The amount is multiplied by `REWARD_SCALE` and rounded.
    Adds(Field, f64),
    /// It spawns an entity of this kind.
    Spawns(Name),
}

/// What the call spawns and adds, each with the line that does it.
fn all_rewards(call: &Call) -> impl Iterator<Item = (Reward, Option<Line>)> {
    let added = call.writes.iter().filter_map(|write| {
        Some((Reward::Adds(Field::of(write), (write.amount()? * REWARD_SCALE).round()), write.line))
    });
    added.chain(call.spawned().map(|actor| (Reward::Spawns(actor.kind.clone()), call.lines.life)))
}

/// The call's rewards, without its changes to the victim itself.
fn rewards(call: &Call, victim: &Actor) -> Vec<(Reward, Option<Line>)> {
    all_rewards(call)
        .filter(|(reward, _)| !matches!(reward, Reward::Adds(field, _) if field.owner.id == victim.id))
        .collect()
}

/// The rewards that a call gives only because the victim's health has run out. They are found by replaying the call
/// with a healthy victim.
fn death_rewards(
    replayer: &Replayer,
    traced: &Traced,
    call: &Call,
    lethal: &Write,
) -> Replayed<Vec<(Reward, Option<Line>)>> {
    let mut given = rewards(call, &lethal.owner);
    if given.is_empty() {
        return Ok(given);
    }
    let damage = lethal.amount().unwrap_or(0.0).abs();
    let healthy = lethal.from.with_number(lethal.from.number().unwrap_or(0.0) + HEALTHY_HITS * damage + HEALTHY_MARGIN);
    let otherwise = rewards(&Trial::new(replayer, traced, call).with(lethal, &healthy)?.call, &lethal.owner);
    // A field of the caller's own that changes either way is no reward, even if the amounts differ.
    let is_alike = |a: &Reward, b: &Reward| {
        a == b || matches!((a, b), (Reward::Adds(a, _), Reward::Adds(b, _)) if a == b && a.owner.id == call.actor().id)
    };
    given.retain(|(reward, _)| !otherwise.iter().any(|(other, _)| is_alike(reward, other)));
    Ok(given)
}

/// Builds the hint for two calls that give the same reward for one death.
fn paid_twice(
    replayer: &Replayer,
    frame: u64,
    victim: &Actor,
    calls: [&Call; 2],
    (reward, line): &(Reward, Option<Line>),
) -> Finding {
    let mut hint = hint(replayer, frame, format!("the death of {} is acted on twice", victim.label()), calls, *line);
    hint.involve([victim]);
    let what = match reward {
        Reward::Adds(field, amount) => {
            hint.involve([&field.owner]);
            hint.field = field.address();
            let whose =
                if field.owner == *calls[1].actor() { format!("their `{}`", field.path) } else { field.label() };
            format!("add {} to {whose}", words::number(amount / REWARD_SCALE))
        }
        Reward::Spawns(kind) => format!("spawn a `{kind}`"),
    };
    hint.details.push(format!("{} and {} both {what}.", calls[0].actor().label(), calls[1].actor().label()));
    hint.advice = "pass over what is dead already, or pay out once where it is removed, as in its `destroy`".into();
    hint
}

/// Tests a lethal write, made by the call at `index`. The death is handled twice if two callers then give the same
/// reward, and neither would if the victim had survived.
fn after_a_hit(replayer: &Replayer, traced: &Traced, index: usize, lethal: &Write) -> Tested<Finding> {
    let mut paid = Vec::<(Call, Reward)>::new();
    let end = replayer.play.frame_at(replayer.play.clock_at(traced.frame) + REWARD_WINDOW);
    for frame in traced.frame..=end {
        let later = if frame > traced.frame { Some(replayer.trace(frame)?) } else { None };
        let (current, from) = later.as_ref().map_or((traced, index), |later| (later, 0));
        let readers = current.calls[from..].iter().filter(|call| call.role == Role::Game && call.may_read(lethal));
        let is_gone = readers.clone().next().is_none() && replayer.run(frame, None)?.state(lethal.owner.id).is_none();
        // Once a reward has been paid, only the calls that give the same one are worth a replay.
        let may_repeat = |call: &&Call| {
            paid.is_empty()
                || rewards(call, &lethal.owner).iter().any(|(reward, _)| paid.iter().any(|(_, given)| given == reward))
        };
        for call in readers.filter(may_repeat).take(EXAMPLES).collect::<Vec<&Call>>() {
            for reward in death_rewards(replayer, current, call, lethal)? {
                if let Some((first, _)) =
                    paid.iter().find(|(first, given)| *given == reward.0 && first.actor().id != call.actor().id)
                {
                    let mut hint = paid_twice(replayer, frame, &lethal.owner, [first, call], &reward);
                    hint.details.push(format!("Neither does so while {} is above 0.", lethal.label()));
                    return Ok(hint);
                }
                paid.push((call.clone(), reward.0));
            }
        }
        if is_gone || paid.is_empty() {
            break;
        }
        replayer.check_budget()?;
    }
    Err(Cleared)
}

/// Tests the deaths that the call at `index` of `frame` causes.
fn death(replayer: &Replayer, &(frame, index): &(u64, usize)) -> Tested<Finding> {
    let traced = replayer.trace(frame)?;
    let hits = links::lethal_writes(traced.call(index)?).take(MOST_VICTIMS);
    first_proof(hits.map(|lethal| after_a_hit(replayer, &traced, index, lethal)))
}

/// Two calls of one frame that give the same reward.
struct RewardedPair<'a> {
    replayer: &'a Replayer<'a>,
    frame: u64,
    calls: [&'a Call; 2],
}

/// The states at the end of a delay, and whether each of the two calls has given its reward.
type LateOutcome = (Vec<(Actor, Value)>, [bool; 2]);

impl RewardedPair<'_> {
    /// Replays with the calls that are marked in `late` held back for `frames`. Returns the states at the end of that
    /// delay, and whether each call has given its entry of `rewards` by the time that both have run.
    fn with_late(&self, late: [bool; 2], frames: usize, rewards: [&Reward; 2]) -> Replayed<LateOutcome> {
        let hold_back = |call: &Call| {
            if call.step.is_some() { Change::Skip(call.actor().id) } else { Change::Delay(call.actor().name.clone()) }
        };
        let changes: Vec<Change> =
            self.calls.iter().zip(late).filter(|(_, is_late)| *is_late).map(|(call, _)| hold_back(call)).collect();
        // A fixed step may not come in every frame.
        let after = 2 + (self.replayer.play.fixed_step / self.replayer.play.period) as usize;
        let mut run = self.replayer.run(self.frame - 1, None)?;
        let mut states = Vec::new();
        let mut has_given = [false; 2];
        for nth in 0..frames + after {
            if nth == frames {
                states = run.states();
            }
            for call in run.step(None, if nth < frames { &changes } else { &[] }, TraceLevel::Order)?.calls {
                for (side, taker) in self.calls.iter().enumerate() {
                    has_given[side] |=
                        taker.actor() == call.actor() && all_rewards(&call).any(|(reward, _)| reward == *rewards[side]);
                }
            }
        }
        Ok((states, has_given))
    }

    /// Finds the item that both calls take. There is one only if the reward is meant to be given once: whichever call
    /// comes `frames` later gets nothing, because the other has used the item up.
    fn used_up(&self, frames: usize, rewards: [&Reward; 2]) -> Tested<Actor> {
        let (taken, given) = self.with_late([false, true], frames, rewards)?;
        if given != [true, false] || self.with_late([true, false], frames, rewards)?.1 != [false, true] {
            return Err(Cleared);
        }
        let (untouched, given) = self.with_late([true; 2], frames, rewards)?;
        // Both calls read the item, and once it is taken, it is either gone or has a changed flag, such as `collected`.
        let is_used_up = |(item, state): &&(Actor, Value)| {
            let is_seen_by_both = self.calls.iter().all(|call| call.others_read().any(|id| id == item.id));
            // A target that is damaged is not an item, since each hit may rightly be rewarded.
            let mut writes = self.calls.iter().flat_map(|call| &call.writes);
            let is_damaged = writes.any(|write| write.owner.id == item.id && write.amount().is_some());
            let is_marked = |now: &Value| state.diff(now).iter().any(|change| change.to.number().is_none());
            is_seen_by_both && !is_damaged && compare::state_of(&taken, item.id).is_none_or(is_marked)
        };
        let items = untouched.iter().filter(|_| given.contains(&true)).filter(is_used_up).map(|(item, _)| item);
        items.min_by_key(|item| compare::is_alive(&taken, item)).cloned().ok_or(Cleared)
    }
}

/// Tests two calls of `frame` that give the same reward, to see whether they take one thing.
fn pickup(replayer: &Replayer, &(frame, [first, second]): &(u64, [usize; 2])) -> Tested<Finding> {
    /// A thing that has been taken is mostly gone within this many frames.
    const SOON: usize = 2;
    let traced = replayer.trace(frame)?;
    let calls @ [first, second] = [traced.call(first)?, traced.call(second)?];
    let is_alike = |a: &Reward, b: &Reward| match (a, b) {
        (Reward::Adds(a, amount), Reward::Adds(b, other)) => a.path == b.path && amount == other,
        _ => a == b,
    };
    let with_its_match = |reward: (Reward, Option<Line>)| {
        Some((all_rewards(first).find(|other| is_alike(&other.0, &reward.0))?.0, reward))
    };
    let share_a_read = first.others_read().any(|id| second.others_read().any(|other| other == id));
    let pair = RewardedPair { replayer, frame, calls };
    first_proof(all_rewards(second).filter(|_| share_a_read).filter_map(with_its_match).take(MOST_VICTIMS).map(|(other, reward)| {
        let delays = [SOON, (REWARD_WINDOW / replayer.play.period) as usize];
        let item = first_proof(delays.into_iter().map(|frames| pair.used_up(frames, [&other, &reward.0])))?;
        let mut hint = paid_twice(replayer, frame, &item, calls, &reward);
        hint.message = format!("{} is taken twice", item.label());
        hint.details.push("If either of them comes a moment later, only the other does.".into());
        hint.advice =
            "let it choose one taker itself, such as the nearest; if it is only marked as taken, the first in order always wins"
                .into();
        Ok(hint)
    }))
}

/// Adds the hints for presses, then for deaths, and then for pickups.
pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    let are_listeners = |(a, b, _): &Pair| survey.listeners.contains(&a.0) && survey.listeners.contains(&b.0);
    // A press can be taken twice only if two pieces of code that read the input have no declared order.
    let may_be_shared = survey.tied.keys().any(are_listeners);
    let presses = survey.presses.iter().filter(|_| may_be_shared).map(|(button, frames)| {
        let examples = frames.iter().take(EXAMPLES).map(|frame| (button, *frame));
        SuspectedBug::new(format!("whether `{button}` is taken twice"), examples)
    });
    hints.add_distinct(context.judge(presses, PRESS_SHARE, press)?);

    let kills = survey.lethal_calls.iter().map(|(site, calls)| {
        SuspectedBug::new(
            format!("whether a kill by `{}` counts twice", survey.graph.name(site.0)),
            calls.pick(EXAMPLES),
        )
    });
    hints.add_distinct(context.judge(kills, DEATH_SHARE, death)?);

    let rare = survey.equal_rewards.0.values().filter(|pairs| pairs.frames * RARE_ONE_IN <= survey.frames);
    let pickups = rare.filter_map(|pairs| {
        let (frame, _) = pairs.iter().next()?;
        Some(SuspectedBug::new(format!("whether two take one thing in frame {frame}"), pairs.iter().take(EXAMPLES)))
    });
    hints.add_distinct(context.judge(pickups, DEATH_SHARE, pickup)?);
    Ok(())
}
