//! Replays the recorded play with every read and write traced, and collects in a `Survey` the *suspects* for every
//! test: things that may be bugs, such as a camera that reads the player's position before the player moves, each with
//! some frames in which to test it. `examine` does this once, so that the tests can spend their replays where something
//! may be wrong.
//!
//! A *call* is one run of an entity's hook or of a task, such as a Bevy system. A *group* is a kind of entity or a
//! task, and a *site* is one hook of a group. A call's *behaviour* is a hash of what it changed. Samples are kept for
//! each behaviour, so that rare events are not lost among common ones.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::equal_rewards::EqualRewards;
use super::flips::Flips;
use super::graph::{Graph, Group, Site};
use super::jumps::Jumps;
use super::links::{self, Link};
use super::overwrites::Overwrites;
use super::samples::{ByBehaviour, Samples, in_turns};
use super::speeds::Speeds;
use crate::check::replay::{ALIVE, Context, Key, WHOLE, pattern, top};
use crate::check::report::{FindingKind, Halt, Verdicts, allow};
use crate::error::Error;
use crate::subject::{
    Actor, Call, Flicks, Hook, LifecycleEvent, Play, Role, Shape, Source, TiedBy, TraceLevel, Untested, Write, seconds,
};
use crate::value::{EntityId, Name, Value, hash_text, mix};

/// A call is *lethal* if it reduces another entity's numeric field, such as health, to 0. Its *company* is the calls of
/// its kind that also write to others, and only this many calls are searched for them.
const CALLS_SEARCHED_FOR_COMPANY: usize = 64;
/// Lethal calls are sampled separately by the size of their company: none, one, or this many and more.
const MOST_COMPANY: usize = 2;
/// Two changes count as consecutive if they are at most this many half frames apart. That allows for uneven frames, but
/// not for a frame without a change.
const FLIP_GAP_HALF_FRAMES: Flicks = 3;

/// Two pieces of code, and whether the game's `allow` list silences findings about the entities concerned.
pub type Pair = (Site, Site, bool);

/// What the traced replay saw. Most fields hold samples of suspects, which a test then proves or clears.
#[derive(Default)]
pub struct Survey {
    /// Which kinds and tasks affect which.
    pub graph: Graph,
    /// Reads of a field that a later call of the frame changes, each with its frame, by reader and writer.
    pub stale: BTreeMap<Pair, ByBehaviour<(u64, Link)>>,
    /// Reads that come after the write only by luck, because nothing orders the writer first.
    pub fresh_by_luck: BTreeMap<Pair, ByBehaviour<(u64, Link)>>,
    /// The frames in which one site read what another had written before it.
    pub fresh: BTreeMap<(Site, Site), ByBehaviour<u64>>,
    /// Pairs of calls that touch the same thing in an undeclared order: the frame, and the index of each call.
    pub tied: BTreeMap<Pair, ByBehaviour<(u64, usize, usize)>>,
    /// By site, the frames and indexes of calls that kill another entity of their own kind, and that entity.
    pub duels: BTreeMap<Site, Samples<(u64, usize, EntityId)>>,
    /// Writes that replace another's write before it is known to have been read.
    pub overwrites: Overwrites,
    /// Fields that go back and forth in every frame.
    pub flips: Flips,
    /// Pairs of calls that give the same reward in one frame.
    pub equal_rewards: EqualRewards,
    /// Sudden moves of what is drawn.
    pub jumps: Jumps,
    /// The game's code that changes something in a fixed step.
    pub fixed_sites: BTreeSet<Site>,
    /// The kinds and tasks that read the input.
    pub listeners: BTreeSet<Group>,
    /// The kinds and tasks that draw random numbers.
    pub random_users: BTreeSet<Group>,
    /// The fields that the game's own code writes. They are noted only in a game that is made of systems, as in Bevy.
    written_by_the_game: FxHashSet<Key>,
    /// The same for the code of the engine and of libraries.
    written_by_the_engine: FxHashSet<Key>,
    /// By kind, the frames in which an entity was spawned, and its id.
    pub spawns: BTreeMap<Name, Samples<(u64, EntityId)>>,
    /// By site, the frames and indexes of lethal calls.
    pub lethal_calls: BTreeMap<Site, ByBehaviour<(u64, usize)>>,
    /// Whether any code draws.
    pub has_picture: bool,
    /// Frames and indexes of each site's calls.
    pub calls: BTreeMap<Site, ByBehaviour<(u64, usize)>>,
    /// How fast each numeric field moves.
    pub speeds: Speeds,
    /// Fields that are set to the frame's number, as a cache's timestamp is. They differ at any other frame rate, which
    /// is no fault in itself.
    stamps: FxHashSet<Key>,
    /// Every frame of the play, in the order in which tests should try them: those with rare behaviour first.
    pub moments: Vec<u64>,
    /// The kinds and tasks that had a call.
    ran: BTreeSet<Name>,
    /// The buttons and axes that were asked about, and whether each ever changed.
    controls: BTreeMap<Name, bool>,
    /// The clock at each change of a button.
    inputs: Vec<Flicks>,
    /// The frames in which each button went down.
    pub presses: BTreeMap<Name, Samples<u64>>,
    /// How many frames were traced.
    pub frames: usize,
    /// The average cost of tracing one frame, in estimated nanoseconds.
    pub frame_work: f64,
    /// The first error met in drawing code.
    pub draw_fault: Option<Error>,
    /// Why a stretch could not be traced to its end.
    halt: Option<Halt>,
}

/// What is needed only while the survey is made.
#[derive(Default)]
struct Surveyor {
    survey: Survey,
    /// The group of each entity and task that has been seen.
    groups: FxHashMap<EntityId, Group>,
    /// Hashes of the graph's edges, so that most calls need no lookup in its slower `BTreeMap`s.
    known: FxHashSet<u64>,
    /// Frames and indexes of calls, by site and behaviour.
    calls: FxHashMap<(Site, u64), Samples<(u64, usize)>>,
    /// The last frame's stale reads. A late reader shows what it missed only in its next call.
    pending: Vec<PendingRead>,
    /// The task that takes the input.
    input: Option<EntityId>,
}

/// A call's site and behaviour, which are worked out once and then looked up by the call's index.
struct CallClass {
    site: Site,
    behaviour: u64,
}

/// A stale read that is added to the survey only once the reader's call in the next frame has been seen.
struct PendingRead {
    pair: Pair,
    reader: (EntityId, Hook),
    behaviour: u64,
    example: (u64, Link),
}

impl Survey {
    /// Traces as much of the play as the budget allows. `on_frame` is called with each traced frame and its calls.
    pub fn of(context: &Context, mut on_frame: impl FnMut(u64, &[Call])) -> Self {
        /// The survey's share of the check's budget. It is large, since every test depends on what the survey sees.
        const SHARE: f64 = 0.2;
        /// How many frames are traced in a row: a second at 60 fps.
        const STRETCH: u64 = 60;
        /// A picture with more shapes, such as a tile map's, is drawn only once in a stretch.
        const MOST_SHAPES: usize = 1000;
        /// However long the play is, the survey may take this many nanoseconds for each second of it. That is enough to
        /// trace every frame of all but the heaviest games, and keeps the editor's check of five seconds short.
        const WORK_PER_SECOND: f64 = 2e8;
        let work = context.allowance(SHARE).max(WORK_PER_SECOND * seconds(context.play.length()));
        let replayer = context.replayer_for(SHARE, work);
        let mut surveyor = Surveyor::default();
        let (frames, outcome) = replayer.stretches(STRETCH, |start, end| {
            let mut run = replayer.run(start, None)?;
            let mut level = TraceLevel::CallsAndDrawing;
            run.states().iter().for_each(|(actor, _)| surveyor.note_group(actor));
            let outcome = (start + 1..=end).try_for_each(|frame| {
                let ran = run.step(None, &[], level)?;
                level = if ran.drawing.len() > MOST_SHAPES { TraceLevel::Calls } else { level };
                surveyor.frame(context, frame, &ran.calls);
                surveyor.survey.jumps.frame(frame, &ran.drawing, |id| surveyor.groups.get(&id).copied());
                surveyor.survey.has_picture |= ran.drawing.iter().any(|(_, shape)| !matches!(shape, Shape::Dot { .. }));
                surveyor.survey.draw_fault = surveyor.survey.draw_fault.take().or(ran.draw_fault);
                on_frame(frame, &ran.calls);
                Ok(())
            });
            // The stretch's last frame has no next one to wait for.
            surveyor.add_stale_reads(&[], &[]);
            outcome
        });
        surveyor.survey.halt = outcome.err();
        let mut survey = Survey { frames, frame_work: replayer.used() * work / frames as f64, ..surveyor.survey };
        for ((site, behaviour), samples) in surveyor.calls {
            survey.calls.entry(site).or_default().lists.insert(behaviour, samples);
        }
        survey.speeds.finish();
        survey.graph.finish();
        let sampled =
            in_turns(survey.calls.values().flat_map(ByBehaviour::values)).into_iter().map(|(frame, _)| *frame);
        let mut others = (context.play.first + 1..=context.play.last()).collect::<Vec<u64>>();
        let mut seen = FxHashSet::default();
        others.sort_by_cached_key(|frame| mix(0, *frame));
        survey.moments = sampled.chain(others).filter(|frame| seen.insert(*frame)).collect();
        survey
    }

    /// Cuts the play into windows of this length, and returns the frame before each, those with rare behaviour first.
    pub fn windows(&self, play: &Play, length: Flicks) -> Vec<u64> {
        let mut seen = FxHashSet::default();
        let starts = self.moments.iter().map(|frame| play.frame_at(play.clock_at(frame - 1) / length * length));
        starts.filter(|start| seen.insert(*start)).collect()
    }

    /// Whether a difference in the field could be a fault for the user to fix. It cannot if only the engine or a
    /// library writes it, if it holds the frame's number, or if it differs in every replay anyway.
    pub fn can_be_at_fault(&self, context: &Context, key: &Key) -> bool {
        (self.written_by_the_game.contains(key) || !self.written_by_the_engine.contains(key))
            && !self.stamps.contains(key)
            && !context.unstable.contains(key)
    }

    /// The frames and indexes of the site's calls that changed anything, in one list for each behaviour.
    pub fn changing_calls(&self, site: Site) -> impl Iterator<Item = &Samples<(u64, usize)>> {
        let lists = self.calls.get(&site).into_iter().flat_map(|behaviours| &behaviours.lists);
        lists.filter(|(behaviour, _)| **behaviour != 0).map(|(_, samples)| samples)
    }

    /// How often a button changed between two clocks.
    pub fn inputs_within(&self, [start, end]: [Flicks; 2]) -> usize {
        self.inputs.partition_point(|clock| *clock <= end) - self.inputs.partition_point(|clock| *clock < start)
    }

    /// Lists for the report what the play never reached, and what was only sampled.
    pub fn gaps(&self, context: &Context) -> Verdicts {
        let mut gaps = Verdicts { untested: context.subject.untested(&self.ran), ..Verdicts::default() };
        let unused: Vec<String> =
            self.controls.iter().filter(|(_, used)| !**used).map(|(name, _)| format!("`{name}`")).collect();
        if !unused.is_empty() {
            let help = context.subject.advice("no-input").unwrap_or("add `input` to the scene, or check a recording");
            let why = format!("the game asks for it but was given none; {help}");
            gaps.untested.push(Untested::unreached(format!("the input {}", unused.join(", ")), why));
        }
        if let Some(halt) = &self.halt {
            gaps.halted("some of the frames that were played", halt);
        }
        if self.frames < context.play.frames() {
            let what = format!("{} of the frames, spread over the play", context.play.frames() - self.frames);
            gaps.untested.push(Untested::new(what, "tracing them all would take too long; check a shorter stretch"));
        }
        gaps.notes.extend(context.focus.one_in.iter().map(|(kind, one_in)| {
            format!("Of the kind `{kind}`, one in {one_in} was watched, with those that stand out or touch another.")
        }));
        gaps
    }
}

/// A hash of which fields a call changed, and of what it spawned and killed. It is 0 if the call changed nothing.
fn behaviour(call: &Call) -> u64 {
    let writes =
        call.writes.iter().map(|write| hash_text(&pattern(&write.path)) ^ u64::from(write.owner.id == call.actor().id));
    let lifecycle = call.lifecycle.iter().map(|life| match life {
        LifecycleEvent::Spawned(actor, _) => hash_text(&actor.kind),
        LifecycleEvent::Killed(actor) => !hash_text(&actor.kind),
        LifecycleEvent::Controlled(_) => 1,
    });
    // Each hash sets three bits of the result, as in a Bloom filter, so order and repeats make no difference.
    writes
        .chain(lifecycle)
        .map(|hash| mix(0, hash))
        .fold(0, |bits, hash| bits | 1 << (hash % 64) | 1 << (hash >> 8 & 63) | 1 << (hash >> 16 & 63))
}

impl Surveyor {
    /// Adds one traced frame to the survey.
    fn frame(&mut self, context: &Context, frame: u64, calls: &[Call]) {
        let mut classes: Vec<CallClass> = Vec::with_capacity(calls.len());
        for call in calls {
            // Entities of one kind usually run in a row, and then only the first needs its group looked up.
            let is_same_kind = |other: &Call| other.entity.is_some() && other.actor().kind == call.actor().kind;
            let previous = call.index.checked_sub(1).filter(|nth| call.entity.is_some() && is_same_kind(&calls[*nth]));
            let group = previous.map_or_else(|| self.note_ran(call), |nth| classes[nth].site.0);
            let site = (group, call.hook);
            let behaviour = behaviour(call);
            self.calls.entry((site, behaviour)).or_default().offer(frame, || (frame, call.index));
            self.add_edges(call, site);
            if call.reads_frame_number() {
                let stamped = call.writes.iter().filter(|write| write.to == Value::Int(frame as i64));
                self.survey.stamps.extend(stamped.map(Write::key));
            }
            for victim in links::killed_of_its_kind(call) {
                self.survey.duels.entry(site).or_default().offer(frame, || (frame, call.index, victim));
            }
            self.note_spawns_and_deaths(frame, call, site, calls);
            if call.role == Role::Game && call.step.is_some() && behaviour != 0 {
                self.survey.fixed_sites.insert(site);
            }
            if call.draws > 0 {
                self.survey.random_users.insert(group);
            }
            if !context.abilities.entities_have_code {
                let Survey { written_by_the_game, written_by_the_engine, .. } = &mut self.survey;
                let written = if call.is_the_engines() { written_by_the_engine } else { written_by_the_game };
                written.extend(call.writes.iter().map(Write::key));
            }
            classes.push(CallClass { site, behaviour });
        }
        self.add_stale_reads(calls, &classes);
        let survey = &mut self.survey;
        survey.equal_rewards.frame(frame, calls);
        survey.overwrites.frame(frame, calls, |call| classes[call.index].site);
        // An axis that changes by exactly 1 is taken for a button too.
        let is_button = |write: &&Write| write.amount().is_none_or(|amount| amount.abs() == 1.0);
        let presses =
            calls.iter().filter(|call| call.role == Role::Input).flat_map(|call| &call.writes).filter(is_button);
        for write in presses {
            survey.inputs.push(context.play.clock_at(frame));
            if write.to == Value::Bool(true) || write.to.number() == Some(1.0) {
                survey.presses.entry(write.path.clone()).or_default().offer(frame, || frame);
            }
        }
        survey.flips.frame(context.play.clock_at(frame), context.play.period * FLIP_GAP_HALF_FRAMES / 2, calls);
        survey.speeds.frame([frame - 1, frame].map(|frame| context.play.clock_at(frame)), calls);

        self.note_order(context, frame, calls, &classes);
    }

    /// Records the pairs of calls whose order may matter.
    fn note_order(&mut self, context: &Context, frame: u64, calls: &[Call], classes: &[CallClass]) {
        let survey = &mut self.survey;
        let mut links = links::links(calls);
        links.retain(|link| {
            link.writer < link.reader || context.subject.minds_order(&calls[link.reader], &calls[link.writer])
        });
        let pair = |kind: FindingKind, a: usize, b: usize| {
            (classes[a].site, classes[b].site, allow::covers_calls(context.allows, kind, &calls[a], &calls[b]))
        };
        for link in &links {
            // Reads are sampled separately by what the reader did, by the field, and by whether they may carry a press.
            let read_behaviour = mix(classes[link.reader].behaviour, hash_text(&top(&link.write(calls).path)));
            let read_behaviour = read_behaviour ^ u64::from(link.relays_input(calls, context.abilities));
            if link.is_stale(calls) {
                self.pending.push(PendingRead {
                    pair: pair(FindingKind::StaleRead, link.reader, link.writer),
                    reader: (calls[link.reader].actor().id, calls[link.reader].hook),
                    behaviour: read_behaviour,
                    example: (frame, *link),
                });
            } else if link.writer < link.reader {
                let examples = survey.fresh.entry((classes[link.reader].site, classes[link.writer].site)).or_default();
                examples.offer(read_behaviour, frame, || frame);
                let (reader, writer, write) = link.parts(calls);
                if context.abilities.has_ambiguous_order
                    && reader.write_to_same(write).is_none()
                    && context.subject.minds_order(reader, writer)
                    && context.subject.tie(writer, reader, calls).is_some_and(|tie| tie.by == TiedBy::Nothing)
                {
                    let examples = survey.fresh_by_luck.entry(pair(FindingKind::StaleRead, link.reader, link.writer));
                    examples.or_default().offer(read_behaviour, frame, || (frame, *link));
                }
            }
        }
        // Two calls that share a field may race if they are *tied*, which means that the game does not declare their
        // order.
        let linked = links.iter().map(|link| {
            (link.reader.min(link.writer), link.reader.max(link.writer), hash_text(&top(&link.write(calls).path)))
        });
        for (a, b, field) in linked.chain(links::clashes(calls).into_iter().map(|(a, b)| (a, b, 0))) {
            if context.subject.tie(&calls[a], &calls[b], calls).is_some() {
                let (first, second, allowed) = pair(FindingKind::OrderRace, a, b);
                let examples = survey.tied.entry((first.min(second), first.max(second), allowed)).or_default();
                examples.offer(mix(mix(classes[a].behaviour, classes[b].behaviour), field), frame, || (frame, a, b));
            }
        }
    }

    /// Records what the call spawns, and whether it is lethal.
    fn note_spawns_and_deaths(&mut self, frame: u64, call: &Call, site: Site, calls: &[Call]) {
        for actor in call.spawned() {
            self.survey.spawns.entry(actor.kind.clone()).or_default().offer(frame, || (frame, actor.id));
        }
        if !call.is_the_engines() && links::lethal_writes(call).next().is_some() {
            // A death is likeliest to be handled twice when others of the killer's kind act in the same frame.
            let acts_too = |other: &&Call| {
                other.index != call.index && other.actor().kind == call.actor().kind && other.writes_to_others()
            };
            let company =
                calls[call.index..].iter().take(CALLS_SEARCHED_FOR_COMPANY).filter(acts_too).count().min(MOST_COMPANY);
            self.survey.lethal_calls.entry(site).or_default().offer(company as u64, frame, || (frame, call.index));
        }
    }

    /// Adds the previous frame's stale reads to the survey, sampled separately by what each reader did then and by what
    /// it does in `calls`, the current frame.
    fn add_stale_reads(&mut self, calls: &[Call], classes: &[CallClass]) {
        if self.pending.is_empty() {
            return;
        }
        let mut next: FxHashMap<(EntityId, Hook), u64> = FxHashMap::default();
        for (call, CallClass { behaviour, .. }) in calls.iter().zip(classes) {
            *next.entry((call.actor().id, call.hook)).or_default() |= behaviour;
        }
        for PendingRead { pair, reader, behaviour, example } in self.pending.drain(..) {
            let then = next.get(&reader).copied().unwrap_or(0);
            self.survey.stale.entry(pair).or_default().offer(mix(behaviour, then), example.0, || example);
        }
    }

    /// Notes that the call's kind and task have run, and returns its group.
    fn note_ran(&mut self, call: &Call) -> Group {
        for name in [&call.actor().kind, &call.task.name] {
            if !self.survey.ran.contains(name) {
                self.survey.ran.insert(name.clone());
            }
        }
        self.survey.graph.intern(call.actor())
    }

    fn note_group(&mut self, actor: &Actor) {
        self.groups.entry(actor.id).or_insert_with(|| self.survey.graph.intern(actor));
    }

    /// Adds what the call reads, writes, spawns and kills to the graph.
    fn add_edges(&mut self, call: &Call, site: Site) {
        if call.role == Role::Input {
            self.input = Some(call.task.id);
            self.note_group(&call.task);
            for write in &call.writes {
                self.survey.controls.extend([(write.path.clone(), true), (top(&write.path), true)]);
            }
        }
        let me = call.actor().id;
        let group = site.0;
        // An edge is a site, a group, its field, and a number: 0 for a write and 2 for a read, plus 1 if the field is
        // another's.
        let mut is_new = |edge: (Site, Group, &str, u8)| self.known.insert(FxBuildHasher.hash_one(edge));
        let graph = &mut self.survey.graph;
        for life in &call.lifecycle {
            let (actor, spawned) = match life {
                LifecycleEvent::Spawned(actor, _) => (actor, true),
                LifecycleEvent::Killed(actor) => (actor, false),
                LifecycleEvent::Controlled(_) => continue,
            };
            let kind = graph.intern(actor);
            self.groups.insert(actor.id, kind);
            graph.writers.entry((kind, ALIVE.into())).or_default().insert(site);
            if actor.id != me {
                if spawned { &mut graph.spawns } else { &mut graph.kills }.insert((group, kind));
            }
        }
        for write in &call.writes {
            let foreign = write.owner.id != me;
            let field = top(&write.path);
            let owner = if foreign { graph.intern(&write.owner) } else { group };
            if is_new((site, owner, &field, u8::from(foreign))) {
                if field != write.path {
                    graph.nested.insert((owner, field.clone()));
                }
                if foreign {
                    graph.foreign_writes.insert((group, owner));
                }
                graph.writers.entry((owner, field)).or_default().insert(site);
            }
        }
        // What is drawn affects nothing.
        for read in call.reads.iter().filter(|_| call.role != Role::Render) {
            let field = match &read.source {
                Source::Field(_, field) => field.as_str(),
                Source::Whole(_) => WHOLE,
                Source::Alive(_) | Source::Members(_) => ALIVE,
                Source::FrameNumber => continue,
            };
            let id = read.source.entity();
            let owner = match (&read.source, id) {
                (Source::Members(kind), _) => Some(graph.intern_name((kind.clone(), false))),
                (_, Some(id)) if id != me => self.groups.get(&id).copied(),
                _ => Some(group),
            };
            let foreign = id != Some(me);
            if let Some(owner) = owner.filter(|owner| is_new((site, *owner, field, 2 + u8::from(foreign)))) {
                if id.is_some() && id == self.input {
                    self.survey.controls.entry(field.into()).or_default();
                    self.survey.listeners.insert(group);
                }
                graph.readers.entry((owner, field.into())).or_default().insert((group, foreign));
            }
        }
    }
}
