//! Tests for `stale-read`: a call depends on a field that a later call of the frame changes, as when a camera follows
//! the player before the player has moved, and another order cures that without making another read stale. A *call* is
//! one run of an entity's or a task's code. The suspects come from the *survey*, the traced replay of the recorded
//! play, and each is a `Link` from a read to a write.
//!
//! For each, `lag` decides whether the delay matters (with the help of `rare_change`), `feedback` rules out loops, and
//! `reorder` searches for the *cure*, which is a `Patch` to the order. Findings that share a cure are then merged. A
//! read that comes after its write is *fresh*, but is tested too if that is only *luck*, as between Bevy systems with
//! no declared order.

mod feedback;
mod lag;
mod rare_change;
mod reorder;

use crate::check::replay::{Context, Replayer, Traced, compare};
use crate::check::report::{Finding, FindingKind, Halt, Replayed, Tested, Unproved::Cleared, Verdict, Verdicts};
use crate::check::survey::links::{Link, LinkIdentity};
use crate::check::survey::{ByBehaviour, Pair, Site, Survey};
use crate::error::Result;
use crate::subject::{Actor, Fit, Patch, Problem, Reordering, Role, TiedBy, TraceLevel};
use crate::words;
use lag::Lag;

/// The share of the check's budget for proving stale reads and finding their cures.
const BUDGET_SHARE: f64 = 0.08;
/// The share of the check's budget for seeing whether one finding's fix cures another, at one replay each.
const MERGING_SHARE: f64 = 0.01;

/// The most examples that are tried for one reader and writer. It is high, since a lag may matter in few frames.
const EXAMPLES: usize = 64;

/// A proved stale read, with what is needed to merge it with others that have the same fix.
struct Proved {
    finding: Finding,
    identity: LinkIdentity,
    /// The swap that makes the read stale, if it was fresh by luck.
    bad_luck: Option<Patch>,
    /// The reader and the writer.
    actors: [Actor; 2],
    /// The code of the reader and of the writer, and whether the game's `allow` list covers them.
    pair: Pair,
}

impl Proved {
    /// Merges in a finding that this one's fix cures too.
    fn absorb(&mut self, other: &Self) {
        self.finding.involve(&other.actors);
        self.finding.weight = self.finding.weight.max(other.finding.weight);
        self.finding.details.push(format!("The same change cures this too: {}.", other.finding.message));
    }

    /// Extends the fix so that the reader also follows the field's other writers that nothing orders it against, such
    /// as a screen wrap that acts only now and then. Otherwise the lag would come back in just those frames.
    fn follow_every_writer(&mut self, replayer: &Replayer, survey: &Survey) {
        let (reader, _, owner, path) = self.identity.clone();
        let frame = self.finding.frame;
        let graph = &survey.graph;
        let Ok(traced) = replayer.trace(frame) else { return };
        let calls = &traced.calls;
        let mut owners = calls.iter().flat_map(|call| &call.writes).map(|write| &write.owner);
        let Some(slot) = owners.find(|actor| actor.id == owner).and_then(|owner| graph.slot(owner, &path)) else {
            return;
        };
        let ((reading, _), writing, _) = self.pair;
        // A writer that depends on the reader would be made late in its turn.
        let is_apart = |(group, _): &Site| !graph.reaches(graph.name(reading), graph.name(*group));
        let sites: Vec<Site> = graph.writers_of(&slot).filter(|site| *site != writing && is_apart(site)).collect();
        let Some(late) = calls.iter().find(|call| call.actor().id == reader) else { return };
        for writer in calls.iter().filter(|call| call.role == Role::Game && call.actor().id != reader) {
            let is_another_writer = graph.site(writer).is_some_and(|site| sites.contains(&site));
            let is_unordered =
                || replayer.subject.tie(late, writer, calls).is_some_and(|tie| tie.by == TiedBy::Nothing);
            let Some(so_far) = self.finding.fix.as_ref().filter(|_| is_another_writer && is_unordered()) else {
                continue;
            };
            let late = vec![(late.index, writer.index)];
            let fix = replayer.subject.reorder(&Reordering { frame, calls, so_far, way: 0, late, fresh: Vec::new() });
            if let Some(fix) = fix.filter(|fix| replayer.subject.fit(&[], fix) != Fit::Contradicts) {
                self.finding.involve([writer.actor()]);
                self.finding.other_order = Some(fix.clone());
                self.finding.fix = Some(fix);
            }
        }
    }

    /// Whether a replay with this finding's new order no longer has the other's stale read.
    fn cures(&self, replayer: &Replayer, other: &Self) -> bool {
        let cured = || -> Replayed<bool> {
            let fixed = replayer.trace_with(other.finding.frame, self.finding.other_order.as_ref(), &[])?;
            Ok(reorder::stale_links(&fixed).iter().all(|link| link.identity(&fixed.calls) != other.identity))
        };
        // An order that only happens to follow from the fix is no cure.
        let is_declared = || {
            let is_implied = |fix: &Patch| replayer.subject.fit(self.finding.fix.as_slice(), fix) == Fit::Implied;
            other.finding.fix == self.finding.fix
                || other.finding.fix.as_ref().is_some_and(is_implied)
                || !replayer.abilities.has_ambiguous_order
        };
        let [(reader, _, is_allowed), (other_reader, _, is_other_allowed)] = [self.pair, other.pair];
        let abilities = replayer.abilities;
        // If the game is one list of functions, a reader has one line to move, however much it reads late.
        let is_one_line = reader == other_reader && !abilities.entities_have_code && !abilities.has_ambiguous_order;
        (is_allowed == is_other_allowed || is_one_line)
            && is_declared()
            && replayer.under(other.bad_luck.as_ref(), cured).unwrap_or(false)
    }
}

/// Returns the stale reads, one for each fix, except those that a finding in `explained` covers. What could not be
/// tested goes into `verdicts`.
pub fn check(
    context: &Context,
    survey: &Survey,
    explained: &[&Finding],
    verdicts: &mut Verdicts,
) -> Result<Vec<Finding>> {
    // Entities of one kind that race read each other both ways, and the race has been reported already.
    let races = |(reader, writer, _): &Pair| {
        let is_between =
            |finding: &&Finding| finding.main_kinds().iter().all(|kind| kind == survey.graph.name(reader.0));
        reader.0 == writer.0 && explained.iter().any(is_between)
    };
    let candidates: Vec<_> =
        survey.stale.iter().chain(&survey.fresh_by_luck).filter(|(pair, _)| !races(pair)).collect();
    let share = context.share_for_order(BUDGET_SHARE);
    let results =
        context.each(&candidates, share, |replayer, (pair, examples)| prove(replayer, survey, pair, examples))?;
    let mut proved: Vec<Proved> = Vec::new();
    for (((reader, writer, _), _), verdict) in candidates.iter().zip(results) {
        // A stale read between two calls that have a finding is not reported, so it needs no verdict either.
        let is_about_both = |finding: &&Finding| {
            let involves = |name| finding.main_names().contains(name) || finding.main_kinds().contains(name);
            involves(survey.graph.name(reader.0)) && involves(survey.graph.name(writer.0))
        };
        if matches!(verdict, Verdict::Proved(_)) || !explained.iter().any(is_about_both) {
            proved.extend(verdicts.proof(verdict).flatten());
        }
    }
    let same_calls = |a: &Finding, b: &Finding| a.main_names().iter().all(|name| b.main_names().contains(name));
    // That a change is seen late hardly matters if it is lost anyway. A stale read names its writer second, and a lost
    // write names it first.
    let is_lost = |stale: &Finding, other: &Finding| {
        other.kind == FindingKind::LostWrite && other.field == stale.field && stale.names.get(1) == other.names.first()
    };
    proved.retain(|Proved { finding, .. }| {
        !explained.iter().any(|other| same_calls(finding, other) || is_lost(finding, other))
    });
    proved.sort_by(|a, b| b.finding.weight.total_cmp(&a.finding.weight));
    let mut causes = Vec::<Proved>::new();
    for mut next in proved {
        // Each has a share of its own, so that the last one's fix is as complete as the first one's.
        let replayer = context.replayer(MERGING_SHARE);
        if context.abilities.has_ambiguous_order {
            next.follow_every_writer(&replayer, survey);
        }
        if let Some(cause) = causes.iter_mut().find(|cause| cause.cures(&replayer, &next)) {
            cause.absorb(&next);
            continue;
        }
        for cured in causes.extract_if(.., |cause| next.cures(&replayer, cause)).collect::<Vec<_>>() {
            next.absorb(&cured);
        }
        causes.push(next);
    }
    Ok(causes.into_iter().map(|cause| cause.finding).collect())
}

/// Tries the examples of one reader and writer until one proves a stale read. The result is `Proved(None)` for a real
/// lag that no order cures, as in a feedback loop.
fn prove(
    replayer: &Replayer,
    survey: &Survey,
    pair: &Pair,
    behaviours: &ByBehaviour<(u64, Link)>,
) -> Verdict<Option<Proved>> {
    let [reader, writer] = [pair.0, pair.1].map(|site| survey.graph.name(site.0));
    let what = format!("whether `{reader}` reads late what `{writer}` changes");
    let mut incurable = 0;
    replayer.try_examples(&what, behaviours.pick(EXAMPLES), |&(frame, mut link)| {
        let mut traced = replayer.trace(frame)?;
        let (reader, writer) = (traced.call(link.reader)?, traced.call(link.writer)?);
        if writer.writes.len() <= link.write {
            return Err(Halt::impossible(format!("frame {frame} does not repeat its writes")).into());
        }
        let identity = link.identity(&traced.calls);
        let actors = [reader, writer].map(|call| call.actor().clone());
        // A read that came after its write only by luck is tested in replays with the two calls swapped.
        let swap = || replayer.subject.remedy(frame - 1, Problem::Tied(writer, reader, &traced.calls));
        let bad_luck = if link.writer < link.reader { Some(swap().ok_or(Cleared)?) } else { None };
        let finding = replayer.under(bad_luck.as_ref(), || {
            if bad_luck.is_some() {
                traced = replayer.trace(frame)?;
                let mut stale = reorder::stale_links(&traced).into_iter();
                link = stale.find(|link| link.identity(&traced.calls) == identity).ok_or(Cleared)?;
            }
            prove_link(replayer, survey, pair, &traced, link, bad_luck.is_some(), &mut incurable)
        })?;
        Ok(finding.map(|mut finding| {
            finding.details.push(format!("Seen in {} of {}.", behaviours.frames, words::count(survey.frames, "frame")));
            finding.weight = behaviours.frames as f64 / survey.frames as f64;
            Proved { finding, identity, bad_luck, actors, pair: *pair }
        }))
    })
}

/// Tests one stale read, and gives `None` if it is a real lag that no order cures. `was_lucky` says that the play
/// itself had the good order. `incurable` counts the lags of this pair for which no cure has been found.
fn prove_link(
    replayer: &Replayer,
    survey: &Survey,
    pair: &Pair,
    traced: &Traced,
    link: Link,
    was_lucky: bool,
    incurable: &mut usize,
) -> Tested<Option<Finding>> {
    /// Once this many of a pair's lags have no cure, the rest are assumed to have none.
    const MOST_INCURABLE: usize = 3;
    let lag = lag::lag(replayer, &survey.graph, traced, link)?;
    let (reader, writer, write) = link.parts(&traced.calls);
    let is_a_loop = || match writer.role {
        Role::Render => Ok(false),
        Role::Engine => feedback::feeds_the_engine(replayer, traced, reader),
        Role::Game | Role::Input => feedback::is_a_loop(replayer, survey, traced, link),
    };
    if *incurable == MOST_INCURABLE || (!matches!(lag, Lag::Missed(_)) && is_a_loop()?) {
        return Ok(None);
    }
    let cure = if writer.role == Role::Render {
        replayer.subject.remedy(traced.frame - 1, Problem::ReadsTheDrawn(reader, write, &traced.calls)).ok_or(Cleared)
    } else {
        reorder::cure(replayer, survey, pair, traced, link, &lag)
    };
    let tested = cure.and_then(|cure| Ok((effect_of_cure(replayer, traced, link, &lag, &cure)?, cure)));
    *incurable += usize::from(matches!(tested, Err(Cleared)));
    let (result, cure) = tested?;
    let mut finding = describe(replayer, traced, link, &lag, &result);
    // A system's source line is known only from its writes, and it may write nothing until the cure is applied.
    let on_time =
        || replayer.place(None, replayer.trace_with(traced.frame, Some(&cure), &[]).ok()?.counterpart(reader)?);
    finding.place = finding.place.or_else(on_time).or_else(|| replayer.place(write.line, writer));
    if replayer.subject.tie(reader, writer, &traced.calls).is_some_and(|tie| tie.by == TiedBy::Nothing) {
        let order = if was_lucky { "good order, and that frame is a replay" } else { "bad order" };
        finding.details.push(format!("Nothing orders the two, so either may run first. This play had the {order}."));
    }
    finding.fix = cure.sentence.is_some().then(|| cure.clone());
    finding.other_order = Some(cure);
    Ok(Some(finding))
}

/// A sentence on what the reader does differently once `cure` is applied. If nothing differs, the read is cleared.
fn effect_of_cure(replayer: &Replayer, traced: &Traced, link: Link, lag: &Lag, cure: &Patch) -> Tested<String> {
    let reader = &traced.calls[link.reader];
    let fixed = replayer.trace_with(traced.frame, Some(cure), &[])?;
    let ending = |patch: Option<&Patch>| {
        let mut run = replayer.run(traced.frame - 1, patch)?;
        run.step(None, &[], TraceLevel::Nothing).map(|_| run.states())
    };
    let (usual, other) = (ending(None)?, ending(Some(cure))?);
    if reader.role == Role::Render {
        let (owner, how) = compare::differing_drawing(&traced.drawing, &fixed.drawing).ok_or(Cleared)?;
        let (owner, _) = usual.iter().find(|(actor, _)| actor.id == owner).ok_or(Cleared)?;
        return Ok(format!("{} is drawn {how}", owner.label()));
    }
    let moved = fixed.counterpart(reader).ok_or(Cleared)?;
    if matches!(lag, Lag::Permanent) && !rare_change::coincide_for_a_reason(replayer, traced, link, cure)? {
        return Err(Cleared);
    }
    let acts = if matches!(lag, Lag::Message) {
        reader.writes != moved.writes || !compare::same_lives(reader, moved)
    } else if let Some(difference) = compare::differing_result(reader, moved, |_| true) {
        // The difference counts only if the frame ends differently too.
        return compare::differing_fields(&usual, &other).next().map(|_| difference.sentence()).ok_or(Cleared);
    } else {
        // A press that spawns a frame late counts, and so does a flag whose spawn or sound never comes.
        let is_an_event = !matches!(lag, Lag::Behind) || traced.calls[link.writer].role == Role::Input;
        is_an_event && !compare::same_lives(reader, moved)
    };
    if acts { Ok(format!("{} acts on it in this frame", reader.actor().label())) } else { Err(Cleared) }
}

/// Builds the finding. `result` says what differs in the other order.
fn describe(replayer: &Replayer, traced: &Traced, link: Link, lag: &Lag, result: &str) -> Finding {
    let (reader, writer, write) = link.parts(&traced.calls);
    let who = reader.actor().label();
    let other = if writer.role == Role::Render { "the engine".into() } else { writer.actor().label() };
    let from_input = writer.role == Role::Input;
    let what = if from_input { format!("the input `{}`", write.path) } else { write.label() };
    let unit = if reader.step.is_some() && writer.step.is_some() { "step" } else { "frame" };
    let message = match lag {
        Lag::Behind => format!("{who} is one {unit} late: it reads {what} before {other} changes it"),
        Lag::Message => format!("{who} gets the message {what} a {unit} after {other} writes it"),
        Lag::Permanent => {
            format!("{who} acts on an old value: it reads {what} before {other} changes it, and not again")
        }
        Lag::Chain(chain) => format!(
            "a change of {what} is passed on a {unit} late by each of {}, and the delays add up",
            words::list(chain.iter().map(Actor::label))
        ),
        Lag::Missed(clearer) => {
            let clearer = clearer.label();
            format!("{who} misses a change: it reads {what} before {other} changes it, and {clearer} then clears it")
        }
    };
    let kind = if matches!(lag, Lag::Message) { FindingKind::LateMessage } else { FindingKind::StaleRead };
    let mut finding = Finding::new(kind, traced.frame, message);
    finding.involve([reader.actor(), writer.actor(), &write.owner, &reader.task, &writer.task]);
    if let Lag::Chain(chain) = lag {
        finding.involve(chain);
    }
    let [reading, writing] = [reader, writer].map(|call| replayer.subject.title(call, !reader.shares_a_list(writer)));
    let writing = if writer.role == Role::Render { "the engine, as it prepares the picture,".into() } else { writing };
    let (from, to) = compare::tell_apart(&write.from, &write.to);
    let mut values = if from_input || write.from == write.to { String::new() } else { format!(" from {from} to {to}") };
    // The reader's place is not that of the read, which leaves no trace in a system.
    let written_at = write.line.filter(|_| !replayer.abilities.traces_reads && !writer.is_the_engines());
    let place = written_at.and_then(|at| replayer.subject.place(at));
    values.extend(place.map(|place| format!(", at {place}")));
    finding.details = vec![
        format!("In frame {}, {reading} reads it, and then {writing} changes it{values}.", traced.frame),
        format!("Replayed the other way round, {result}."),
    ];
    let read = link.read(&traced.calls).line;
    finding.place = if reader.role == Role::Render && read.is_none() {
        replayer.place(write.line, writer)
    } else {
        replayer.place(read, reader)
    };
    finding.advice = format!("add {other} before {who}, or give the reader a later `sort` when it is added");
    finding.field = Some(write.field());
    finding.call_ids = vec![reader.id(), writer.id()];
    finding
}
