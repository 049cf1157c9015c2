//! One traced run: who touches what, and the moments worth replaying.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::baseline::Baseline;
use super::graph::{ALIVE, Graph, Group, SPAWNED, Site, top};
use super::links::{self, Link};
use super::samples::{ByBehaviour, Samples};
use super::{allow, lost_write, not_finite};
use crate::error::Error;
use crate::scene::FindingKind;
use crate::sim::{Builtin, Call, Flow, Hook, Life, Probe, Source, World};
use crate::value::{EntityId, Name, hash_text, mix};

/// Two pieces of code, and whether `allow` covers the entities concerned.
pub type Pair = (Site, Site, bool);

#[derive(Default)]
pub struct Survey {
    pub graph: Graph,
    /// Frames and links, by reader and writer.
    pub stale: BTreeMap<Pair, ByBehaviour<(u64, Link)>>,
    /// The frames in which one site read what another had written before it.
    pub fresh: BTreeMap<(Site, Site), ByBehaviour<u64>>,
    /// Frames and the indexes of tied calls that touch the same thing.
    pub tied: BTreeMap<Pair, ByBehaviour<(u64, usize, usize)>>,
    /// By site, the frames and indexes of calls that kill another entity of their own kind, and that entity.
    pub duels: BTreeMap<Site, Samples<(u64, usize, EntityId)>>,
    pub overwrites: lost_write::Overwrites,
    /// Frames and indexes of each site's calls.
    pub calls: BTreeMap<Site, ByBehaviour<(u64, usize)>>,
    pub not_finite: not_finite::Watch,
    /// The kinds and tasks that had a call.
    pub ran: BTreeSet<Name>,
    /// The tasks that returned `Again`.
    pub repeating: BTreeSet<Name>,
    pub draw_fault: Option<Error>,
    /// Rough nanoseconds for an untraced frame, worked out from the counts of calls and reads.
    pub frame_cost: u64,
}

/// What is needed only while the survey is made.
#[derive(Default)]
struct Surveyor {
    survey: Survey,
    groups: FxHashMap<EntityId, Group>,
    /// Hashes of the graph's edges, which spare most calls a search of its trees.
    known: FxHashSet<u64>,
    calls: FxHashMap<(Site, u64), Samples<(u64, usize)>>,
    /// The last frame's stale reads. A late reader shows what it missed only in its next call.
    late: Vec<Late>,
    work: u64,
}

struct Late {
    pair: Pair,
    reader: EntityId,
    behaviour: u64,
    example: (u64, Link),
}

impl Survey {
    pub fn of(baseline: &Baseline) -> Self {
        let (mut surveyor, mut world) = (Surveyor::default(), baseline.world(baseline.first));
        world.set_drawing(true);
        let mut probe = Probe::recording();
        for (nth, frame) in (baseline.first + 1..=baseline.last).enumerate() {
            probe.calls.clear();
            if baseline.progress.is_cancelled() || baseline.journal.replay(&mut world, Some(&mut probe)) != Ok(true) {
                break;
            }
            surveyor.frame(baseline, frame, &probe.calls, &world);
            baseline.progress.advance(250, nth, baseline.frames());
        }
        surveyor.file_late(&[], &[]);
        let mut survey = surveyor.survey;
        survey.frame_cost = surveyor.work / baseline.frames().max(1) as u64 + 1000;
        for ((site, behaviour), samples) in surveyor.calls {
            survey.calls.entry(site).or_default().lists.insert(behaviour, samples);
        }
        survey
    }

    pub fn site(&self, call: &Call) -> Option<Site> {
        Some((self.graph.group(call.actor())?, call.hook()))
    }

    /// How many examples each of `candidates` can be given, when one costs about `frames` traced frames.
    pub fn affordable(&self, baseline: &Baseline, candidates: usize, frames: u64) -> usize {
        const BUDGET_NANOSECONDS: u64 = 1_500_000_000;
        let traced = 2 * self.frame_cost + 800 * baseline.entities as u64;
        (BUDGET_NANOSECONDS / (traced * frames * candidates.max(1) as u64)).clamp(4, 200) as usize
    }
}

/// A hash of which fields a call changed, and of what it spawned and killed.
fn behaviour(call: &Call) -> u64 {
    let writes =
        call.writes.iter().map(|write| hash_text(&top(&write.path)) ^ u64::from(write.owner.id == call.actor().id));
    let lives = call.lives.iter().map(|life| match life {
        Life::Spawned(party, _) => hash_text(&party.kind),
        Life::Killed(party) => !hash_text(&party.kind),
        Life::Controlled(_) => 1,
    });
    // Or-ing three bits of each makes it blind to order and to repeats.
    writes
        .chain(lives)
        .map(|hash| mix(0, hash))
        .fold(0, |bits, hash| bits | 1 << (hash % 64) | 1 << (hash >> 8 & 63) | 1 << (hash >> 16 & 63))
}

impl Surveyor {
    fn frame(&mut self, baseline: &Baseline, frame: u64, calls: &[Call], world: &World) {
        let allows = &baseline.scene.about.allow;
        let is_scripted = |call: &Call| call.reads.first().is_none_or(|read| !matches!(read.source, Source::Whole(_)));
        let mut marks: Vec<(Site, u64)> = Vec::with_capacity(calls.len());
        for call in calls {
            let is_like =
                |last: &&Call| last.actor().kind == call.actor().kind && last.entity.is_some() && call.entity.is_some();
            let like = call.index.checked_sub(1).filter(|last| is_like(&&calls[*last]));
            let group = like.map_or_else(|| self.first_of_run(call), |last| marks[last].0.0);
            let mark = ((group, call.hook()), behaviour(call));
            self.calls.entry(mark).or_default().offer(frame, || (frame, call.index));
            self.edges(call, mark.0, world);
            for victim in links::kin_killed(call) {
                self.survey.duels.entry(mark.0).or_default().offer(frame, || (frame, call.index, victim));
            }
            if call.builtin() != Some(Builtin::Render) {
                self.work +=
                    if is_scripted(call) { 1000 + 400 * call.reads.len() as u64 } else { 10 * call.reads.len() as u64 };
            }
            marks.push(mark);
        }
        self.file_late(calls, &marks);
        let survey = &mut self.survey;
        survey.overwrites.frame(frame, calls, |call| marks[call.index].0);
        survey.not_finite.frame(frame, calls, world, allows);
        survey.draw_fault = survey.draw_fault.take().or_else(|| world.watch().draw_fault.clone());

        let links = links::links(calls);
        let pair = |kind: FindingKind, a: usize, b: usize| {
            (marks[a].0, marks[b].0, allow::covers_calls(allows, kind, &calls[a], &calls[b]))
        };
        for link in &links {
            let did = mix(marks[link.reader].1, hash_text(&top(&link.write(calls).path)));
            if link.is_stale(calls) {
                self.late.push(Late {
                    pair: pair(FindingKind::StaleRead, link.reader, link.writer),
                    reader: calls[link.reader].actor().id,
                    behaviour: did,
                    example: (frame, *link),
                });
            } else if link.writer < link.reader {
                let examples = survey.fresh.entry((marks[link.reader].0, marks[link.writer].0)).or_default();
                examples.offer(did, frame, || frame);
            }
        }
        let read = links.iter().map(|link| {
            (link.reader.min(link.writer), link.reader.max(link.writer), hash_text(&top(&link.write(calls).path)))
        });
        for (a, b, field) in read.chain(links::clashes(calls).into_iter().map(|(a, b)| (a, b, 0))) {
            if links::tie(&calls[a], &calls[b], calls).is_some() {
                let (first, second, allowed) = pair(FindingKind::OrderRace, a, b);
                let examples = survey.tied.entry((first.min(second), first.max(second), allowed)).or_default();
                examples.offer(mix(mix(marks[a].1, marks[b].1), field), frame, || (frame, a, b));
            }
        }
    }

    /// Files the last frame's stale reads by what each reader did then, and by what it does in `calls`.
    fn file_late(&mut self, calls: &[Call], marks: &[(Site, u64)]) {
        if self.late.is_empty() {
            return;
        }
        let mut next: FxHashMap<(EntityId, Hook), u64> = FxHashMap::default();
        for (call, (_, behaviour)) in calls.iter().zip(marks) {
            *next.entry((call.actor().id, call.hook())).or_default() |= behaviour;
        }
        for Late { pair, reader, behaviour, example } in self.late.drain(..) {
            let then = next.get(&(reader, pair.0.1)).copied().unwrap_or(0);
            self.survey.stale.entry(pair).or_default().offer(mix(behaviour, then), example.0, || example);
        }
    }

    fn first_of_run(&mut self, call: &Call) -> Group {
        for name in [&call.actor().kind, &call.task.name] {
            if !self.survey.ran.contains(name) {
                self.survey.ran.insert(name.clone());
            }
        }
        self.survey.graph.intern(call.actor())
    }

    fn group_of(&mut self, id: EntityId, world: &World) -> Option<Group> {
        if let Some(group) = self.groups.get(&id) {
            return Some(*group);
        }
        let group = self.survey.graph.intern(&world.party(id)?);
        self.groups.insert(id, group);
        Some(group)
    }

    fn edges(&mut self, call: &Call, site: Site, world: &World) {
        let (me, group) = (call.actor().id, site.0);
        let is_new = |known: &mut FxHashSet<u64>, what: (Site, Group, &str, u8)| {
            known.insert(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, what))
        };
        for life in &call.lives {
            let graph = &mut self.survey.graph;
            let (party, spawned) = match life {
                Life::Spawned(party, _) => (party, true),
                Life::Killed(party) => (party, false),
                Life::Controlled(_) => {
                    graph.controllers.insert(group);
                    continue;
                }
            };
            let kind = graph.intern(party);
            self.groups.insert(party.id, kind);
            graph.writers.entry((kind, ALIVE.into())).or_default().insert(site);
            if spawned {
                graph.writers.entry((group, SPAWNED.into())).or_default().insert(site);
            }
            if party.id != me {
                if spawned { &mut graph.spawns } else { &mut graph.kills }.insert((group, kind));
            }
        }
        for write in &call.writes {
            let (foreign, field) = (write.owner.id != me, top(&write.path));
            let owner = if foreign { self.survey.graph.intern(&write.owner) } else { group };
            if is_new(&mut self.known, (site, owner, &field, u8::from(foreign))) {
                self.survey.graph.nested.extend((field != write.path).then(|| (owner, field.clone())));
                self.survey.graph.writers.entry((owner, field)).or_default().insert(site);
                self.survey.graph.foreign_writes.extend(foreign.then_some((group, owner)));
            }
        }
        // What is drawn affects nothing.
        for read in call.reads.iter().filter(|_| call.builtin() != Some(Builtin::Render)) {
            let (id, field) = match &read.source {
                Source::Field(id, field) => (Some(*id), field.as_str()),
                Source::Whole(id) => (Some(*id), ""),
                Source::Alive(id) => (Some(*id), ALIVE),
                Source::Members(_) => (None, ALIVE),
            };
            let owner = match (&read.source, id) {
                (Source::Members(kind), _) => Some(self.survey.graph.intern_name((kind.clone(), false))),
                (_, Some(id)) if id != me => self.group_of(id, world),
                _ => Some(group),
            };
            let foreign = id != Some(me);
            if let Some(owner) =
                owner.filter(|owner| is_new(&mut self.known, (site, *owner, field, 2 + u8::from(foreign))))
            {
                self.survey.graph.readers.entry((owner, field.into())).or_default().insert((group, foreign));
            }
        }
        if call.draws > 0 && call.step().is_none() {
            self.survey.graph.random.insert(group);
        }
        if call.flow == Flow::Again && call.hook() == Hook::Run {
            self.survey.repeating.insert(call.task.name.clone());
        }
    }
}
